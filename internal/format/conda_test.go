package format

import (
	"strings"
	"testing"
)

const pipSection = "dependencies:\n  - pip\n  - pip:\n    - "

func TestCondaIsAFileOrAName(t *testing.T) {
	const file = "# kept as it is\n" + pipSection + "a @ https://example.org/a.whl\n    - -r /site/r.txt\n"
	w := read(t, `tasks: {a: {each: {r: {csv: rows.csv}}, conda: "{r.env}", run: "true"}}`,
		"rows.csv", "id,env\n1,a.yaml\n2,./a.yaml\n3,py3.12\n4,\n", "a.yaml", file)
	equal(t, "content", w.Tasks[0].Command.Conda.Content, file)
	equal(t, "one reading", w.Tasks[0].Command.Conda == w.Tasks[1].Command.Conda, true)
	equal(t, "name", w.Tasks[2].Command.Conda.Name, "py3.12")
	equal(t, "none", w.Tasks[3].Command.Conda == nil, true)
	equal(t, "sources", w.Sources, []string{"rows.csv", "a.yaml"})
}

func TestFilesOfRequirementsArePartOfAnEnvironment(t *testing.T) {
	w := read(t, `tasks: {a: {conda: envs/a.yaml, run: "true"}}`,
		"envs/a.yaml", pipSection+"-r ../r.txt\n",
		"r.txt", "# note\none==1 \\\n--hash=sha256:00 # why\n-r r.txt\n--requirement more.txt\n",
		"more.txt", "two; python_version>'3'\n")
	content := w.Tasks[0].Command.Conda.Content
	for _, want := range []string{`- "one==1  --hash=sha256:00"`, `- "two; python_version>'3'"`} {
		if !strings.Contains(content, want) || strings.Contains(content, "r.txt") {
			t.Errorf("want %s in:\n%s", want, content)
		}
	}
	equal(t, "sources", w.Sources, []string{"envs/a.yaml", "r.txt", "more.txt"})
}
