package format

import (
	"fmt"
	"strings"
	"testing"
)

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	return text
}

var badWorkflows = [][2]string{
	{"", "w.yaml:1: the file is empty"},
	{"just words", "expected a workflow"},
	{"a: é\n\xff", "w.yaml:2: this is not UTF-8"},
	{"sites: {}", "this is a platform"},
	{"version: 2\ntasks: {}", "w.yaml:1: version: the file is version 2"},
	{"task: {}", `task: unknown key; did you mean "tasks"?`},
	{"tasks: [a]", "tasks: expected a map from names to tasks, not a list"},
	{"tasks: {}\n---\ntasks: {}", "second YAML document"},
	{"```yaml\ntasks: {}\n```", "Markdown fences"},
	{"tasks:\n a:\n  cores:\u00a02\n  kind: x", "no-break spaces"},
	{"tasks:\n\ta: {}", "w.yaml:2: not valid YAML"},
	{"tasks:\n a:\n  outputs: [out/{i}.txt]", "{placeholders} in quotes"},
	{"tasks:\n a:\n  inputs: {img}", "w.yaml:3: tasks.a.inputs: YAML reads a bare {placeholder}"},
	{"tasks:\n a:\n  run: ! grep x", "tag"},
	{"tasks:\n a: {}\n a: {}", "w.yaml:3: tasks.a: this key is repeated from line 2"},
	{"{\"tasks\": {\"a\": {\n\"cores\": 1,\n\"cores\": 2}}}",
		"w.yaml:3: tasks.a.cores: this key is repeated from line 2"},
	{"{\"tasks\": {\n\"a\": {\"cores\": 1", "w.yaml:2: not valid JSON: the file ends"},
	{strings.Repeat("[", 500) + strings.Repeat("]", 500), "nested more than"},
	{"a: &a [*a]", "lies inside the value"},
	{aliasBomb(), "aliases repeat more than"},
	{"tasks: {a: {runtime: .inf}}", "tasks.a.runtime: \".inf\" is not a finite number"},
	{"tasks: {a: {runtime: }}", "it has no value"},
	{"tasks: {a: {cores: 0}}", "above 0"},
	{"tasks: {a: {private: maybe}}", "true or false"},
	{"tasks: {a: {run: [ls, -l]}}", "not a list"},
	{"tasks: {a: {run: x, retries: 1.5}}", "not a whole number"},
	{"tasks: {a: {run: x, timeout: 0}}", "above 0"},
	{"tasks: {a: {run: x, env: [A=b]}}", "only the name of an environment variable"},
	{"tasks: {a: {run: x, outputs: a/../../b}}", "not inside the workflow's folder"},
	{"tasks: {a: {run: x, outputs: /b}}", "not inside the workflow's folder"},
	{"tasks: {a: {run: x, outputs: .tierwise/b}}", "holds the state"},
	{"tasks: {a: {run: x, outputs: w.yaml}}", "this workflow file"},
	{"tasks: {a: {run: x, inputs: ./}}", "own folder"},
	{"tasks: {a: {run: x, outputs: d}, b: {run: x, outputs: d/e/f}}", `tasks.b.outputs: "d/e/f" lies inside "d"`},
	{"tasks: {a: {run: x, outputs: d}, b: {run: x, inputs: d/f}}", `name "d" as the input`},
	{"files: {a: 1, ./a: 2}\ntasks: {t: {run: x, inputs: a}}", "listed twice"},
	{"tasks: {a: {inputs: {src: x}, run: 'cat {inputs.scr}'}}",
		`{inputs.scr}: inputs has no "scr"; did you mean "src"?`},
	{"tasks: {a: {run: 'cat {inputs}'}}", "has no inputs"},
	{"tasks: {a: {run: x, outputs: '{cores}'}}", "not yet known"},
	{"tasks: {a: {run: x, inputs: [p, q], outputs: '{inputs.stem}.o'}}", "holds 2 files"},
	{"tasks: {a: {inputs: \"a\\nb\", run: 'cat {inputs.listfile}'}}", "line break"},
	{"tasks: {a: {inputs: {listfile: x}}}", "cannot name an entry"},
	{"tasks: {split: {outputs: x}, b: {inputs: {from: spilt}}}", `did you mean "split"?`},
	{"tasks: {a: {inputs: {from: b}, outputs: x}, b: {inputs: {from: a}, outputs: y}}",
		"a takes from b, which takes from a"},
	{"tasks: {a: {each: {i: [1, 2]}}, b: {same_site_as: a}}", "no matching each"},
	{"tasks: {a: {each: {i: []}}}", "the list is empty"},
	{"tasks: {a: {each: {i: [1, 1]}}}", "listed twice"},
	{"tasks: {a: {each: {glob: '*'}}}", "need a name"},
	{"tasks: {a: {each: {f: {glob: 'none/*'}}}}", "matches nothing"},
	{"tasks: {a: {each: {i: {range: [2, 1]}}}}", "the range is empty"},
	{"tasks: {a: {each: {i: {range: [1, 2.5]}}}}", "whole numbers"},
	{"tasks: {a: {each: {i: {range: [1, 1000000000000]}}}}", "the limit"},
	{"tasks: {a: {each: {i: &r {range: [1, 9999]}, j: *r}}}", "the limit"},
	{"tasks: {a: {each: &e {i: {range: [1, 9999]}}, outputs: '{i}'}, b: {each: *e, inputs: {from: a}}}", "pass 1 GiB"},
	{"tasks: {a: {each: {r: {csv: twice.csv}}}}", `twice.csv:3: "a" is repeated from line 2`},
	{"tasks: {a: {each: {r: {csv: ragged.csv}}}}", "ragged.csv:2: the row has 3 cells"},
	{"tasks: {a: {each: {r: {csv: rows.csv}}, runtime: '{r.t}'}}",
		`"soon" is not a finite number; write a duration such as 250ms, 90s, 20m or 1h30m (in task a[b])`},
	{"tasks: {a: {each: {r: {csv: rows.csv}}, kind: '{r.name}'}}", `no column "name"`},
}

func TestBadWorkflows(t *testing.T) {
	for _, c := range badWorkflows {
		path := folder(t, "w.yaml", c[0],
			"twice.csv", "id\na\na", "ragged.csv", "id,t\na,1,5", "rows.csv", "id,t\na,1\nb,soon")
		_, _, err := ReadWorkflow(path, Options{})
		wantError(t, err, c[1])
	}
}

func TestFaultsComeTogetherOnceAndInOrder(t *testing.T) {
	path := folder(t, "w.yaml",
		"tasks:\n a:\n  each: {i: {range: [1, 50]}}\n  runtme: 3\n  memory: -1\nfiles:\n x.dat: 40Mb\n")
	_, _, err := ReadWorkflow(path, Options{})
	got := strings.ReplaceAll(fmt.Sprint(err), path, "w")
	equal(t, "errors", got, `w:4: tasks.a.runtme: unknown key; did you mean "runtime"?
w:5: tasks.a.memory: "-1" is negative; it must be 0 or more (in task a[1])
w:7: files."x.dat": "40Mb" could mean bits or bytes; for bytes write 40MB`)
}

func TestWarnings(t *testing.T) {
	path := folder(t, "w.yaml",
		"files: {typo: 1}\ntasks:\n a: {inputs: x, run: 'cat {input}'}\n b: {retries: 1}\n c: {run: ls\u00a0-l}")
	_, warnings, err := ReadWorkflow(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := strings.ReplaceAll(strings.Join(warnings, "\n"), path, "w")
	equal(t, "warnings", got, `w:1: files.typo: no task reads or writes this file; check its spelling
w:3: tasks.a.run: {input} is not a placeholder and stays as it is; did you mean "inputs"?
w:4: tasks.b.retries: this has no effect on a task with no run
w:5: tasks.c.run: the command holds a no-break space (U+00A0), at which the shell does not split words; `+
		`retype it if you meant a plain space`)
}
