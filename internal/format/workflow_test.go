package format

import (
	"bytes"
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/workflow"
)

const thumbnails = `version: 1
files: {./style.css: 2kB}
results: [site/index.html, {from: shrink}]
tasks:
  page:
    inputs: {pictures: {from: shrink}, style: style.css}
    outputs: site//index.html
    run: ./page.sh {inputs.pictures.listfile} {inputs.style} > {outputs}
    tools: [./page.sh]
    env: [SITE_TITLE]
    where: [device, vm]
    private: true
    retries: 2
    timeout: 1h30m
  shrink:
    each: {photo: {glob: photos/*.jpg}}
    inputs: "{photo}"
    outputs: "small/{inputs.stem}{photo.ext}"
    output_size: 40kB
    run: shrink -j {cores} {photo} {outputs.dir}/{photo.name}
    needs: shrink
    kind: resize
    runtime: 1.5s
    runtime_on: {fn: 2s}
    cores: 2
    memory: 1GiB
`

var photos = []string{"photos/b.jpg", "", "photos/a.jpg", "", "photos/.hidden.jpg", "", "photos/notes.txt", ""}

func TestEveryKey(t *testing.T) {
	w := read(t, thumbnails, photos...)
	equal(t, "ids", ids(w), "shrink[photos/a.jpg] shrink[photos/b.jpg] page")
	equal(t, "shrink", w.Tasks[0], workflow.Task{
		ID: "shrink[photos/a.jpg]", Step: "shrink", Kind: "resize", Line: 15,
		Runtime: new(1.5), RuntimeOn: []workflow.SiteRuntime{{Site: "fn", Seconds: 2}}, Cores: 2, Memory: 1 << 30,
		Inputs: []string{"photos/a.jpg"}, Outputs: []string{"small/a.jpg"},
		Command: &workflow.Command{
			Script: `shrink -j "${TIERWISE_CORES}" photos/a.jpg small/a.jpg`, Needs: []string{"shrink"},
			Template: "shrink -j {cores} {photo} {outputs.dir}/{photo.name}",
		},
	})
	equal(t, "page", w.Tasks[2], workflow.Task{
		ID: "page", Line: 5, Where: []string{"device", "vm"}, Private: true,
		Inputs: []string{"small/a.jpg", "small/b.jpg", "style.css"}, Outputs: []string{"site/index.html"},
		Command: &workflow.Command{
			Template: "./page.sh {inputs.pictures.listfile} {inputs.style} > {outputs}",
			Script:   "./page.sh .tierwise/lists/inputs.pictures style.css > site/index.html",
			Lists: []workflow.List{
				{Path: ".tierwise/lists/inputs.pictures", Names: []string{"small/a.jpg", "small/b.jpg"}},
			},
			Tools: []string{"page.sh"}, Env: []string{"SITE_TITLE"}, Retries: 2, Timeout: 90 * time.Minute,
		},
	})
	equal(t, "files", w.Files, []workflow.File{
		{Name: "style.css", Size: new(2e3)},
		{Name: "small/a.jpg", Size: new(4e4)},
		{Name: "small/b.jpg", Size: new(4e4)},
	})
	equal(t, "results", w.Results, []string{"site/index.html", "small/a.jpg", "small/b.jpg"})
}

func TestFolderStandsForItsWorkflow(t *testing.T) {
	dir := filepath.Dir(folder(t, "job/workflow.yaml", "tasks: {a: {}}"))
	t.Chdir(filepath.Dir(dir))
	w, _, err := ReadWorkflow("job", Options{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "path and dir", []string{w.Path, w.Dir}, []string{filepath.Join("job", "workflow.yaml"), dir})
	_, _, err = ReadWorkflow(".", Options{})
	wantError(t, err, "workflow.yaml: ", "a folder that holds")
	_, _, err = ReadWorkflow("job", Options{Format: "wformat"})
	wantError(t, err, `did you mean "wfformat"`)
}

func TestEach(t *testing.T) {
	for each, want := range map[string]string{
		"{i: [007, 1.50, no]}":               "s[007] s[1.50] s[no]",
		"{i: {range: [-1, 1]}}":              "s[-1] s[0] s[1]",
		"{i: {range: [08, 12, 2]}}":          "s[08] s[10] s[12]",
		"{i: [a, b], j: {range: [1, 2]}}":    "s[a,1] s[a,2] s[b,1] s[b,2]",
		"{f: {glob: './photos/**/[an]*.*'}}": "s[photos/a.jpg] s[photos/notes.txt]",
	} {
		equal(t, each, ids(read(t, "tasks: {s: {each: "+each+"}}", photos...)), want)
	}
}

func TestRowsAsSpreadsheetsSaveThem(t *testing.T) {
	const text = `tasks: {s: {each: {row: {csv: rows.csv}}, runtime: "{row.run time}",
  outputs: "{row.name.stem}-{row}"}}`
	for _, rows := range []string{
		"id,name,run time\na,x.txt,90\nb,y.txt,2m\n",
		"\ufeffid;name;run time\r\n\r\na;\"x.txt\";90\r\n;;\r\nb; y.txt ;2m;",
		"sep=;\nID;Name;RUN TIME\na;x.txt;90\nb;y.txt;2m",
		"id\tname\trun time\ra\tx.txt\t90\rb\ty.txt\t2m",
	} {
		w := read(t, text, "rows.csv", rows)
		equal(t, "ids", ids(w), "s[a] s[b]")
		equal(t, "runtime", *w.Tasks[1].Runtime, 120)
		equal(t, "outputs", w.Tasks[1].Outputs, []string{"y-b"})
	}
}

func TestStepsReferToSteps(t *testing.T) {
	w := read(t, `tasks:
  fetch: {each: {day: [mon, tue]}, outputs: "{day}.log"}
  scan: {each: {word: [x], day: [mon, tue]}, same_site_as: fetch, after: "fetch[{day}]"}
  pack: {each: {d: [tue]}, same_site_as: fetch}
  count: {each: {log: {from: fetch}}, inputs: "{log}"}
  build: {outputs: tool, run: make}
  last: {after: [fetch, build], tools: tool, run: ./tool}
`)
	equal(t, "ids", ids(w),
		"fetch[mon] fetch[tue] scan[x,mon] scan[x,tue] pack[tue] count[mon.log] count[tue.log] build last")
	equal(t, "paired by name", w.Tasks[3].SameSiteAs, "fetch[tue]")
	equal(t, "paired by position", w.Tasks[4].SameSiteAs, "fetch[tue]")
	equal(t, "after one", w.Tasks[2].After, []string{"fetch[mon]"})
	equal(t, "after all", w.Tasks[8].After, []string{"fetch[mon]", "fetch[tue]", "build"})
	equal(t, "a built tool", w.Tasks[8].Inputs, []string{"tool"})
}

func TestPlaceholders(t *testing.T) {
	staged := new(workflow.Workflow).StagedPath("../data/in.txt")
	for _, c := range [][3]string{
		{"a", `awk '{print $1}' ${i} {{i}} {{other}} {a,b} {} {i}`, `awk '{print $1}' ${i} {i} {{other}} {a,b} {} a`},
		{"-n", `cat {i} "{inputs}" --in={i} x{i} {i.name}`, `cat ./-n "./-n" --in=./-n x-n -n`},
		{"../data/in.txt", `cat {i} {inputs} {inputs.dir} {i.stem}`,
			"cat " + staged + " " + staged + " " + filepath.Dir(staged) + " in"},
		{"d/.rc", `echo {i.stem} {i.ext} {i.dir}`, `echo .rc '' d`},
	} {
		w := read(t, "tasks:\n s:\n  each: {i: ['"+c[0]+"']}\n  inputs: '{i}'\n  run: |-\n    "+c[1])
		equal(t, c[1], w.Tasks[0].Command.Script, c[2])
	}
}

func TestAwkwardNamesReachTheCommand(t *testing.T) {
	sh := testenv.Program(t, "sh")
	names := []string{"a b", "a;b", "3'x", "-n", "$x", "é", "a\nb", "{f}"}
	var files []string
	for _, name := range names {
		files = append(files, name+".in", name)
	}
	w := read(t, `tasks:
  copy:
    each: {f: {glob: "*.in"}}
    inputs: "{f}"
    outputs: "{f.stem}.out"
    run: cat {f} "{inputs}" '{f}' > {outputs}
`, files...)
	for _, task := range w.Tasks {
		cmd := exec.Command(sh, "-c", task.Command.Script)
		cmd.Dir = w.Dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", task.Command.Script, err, out)
		}
	}
	for _, name := range names {
		got, _ := os.ReadFile(filepath.Join(w.Dir, name+".out"))
		equal(t, name, string(got), strings.Repeat(name, 3))
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	w := read(t, "tasks:\n a: &big {cores: 8, memory: 1kB}\n b: {<<: *big, cores: 2}\n c: *big")
	equal(t, "values", []float64{w.Tasks[1].Cores, w.Tasks[1].Memory, w.Tasks[2].Cores}, []float64{2, 1000, 8})
}

func TestHowAFileIsSavedDoesNotMatter(t *testing.T) {
	for _, text := range []string{thumbnails, "{\"tasks\": {\n\t\"caf\\u00e9\": {\"run\": \"true\"}}}\n"} {
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		if _, err := zipper.Write([]byte(text)); err != nil || zipper.Close() != nil {
			t.Fatal("cannot compress")
		}
		want := read(t, text, photos...).Tasks
		for name, saved := range map[string]string{
			"gzip":         zipped.String(),
			"BOM and CRLF": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
		} {
			equal(t, name, read(t, saved, photos...).Tasks, want)
		}
		_, _, err := ReadWorkflow(folder(t, "cut.gz", zipped.String()[:zipped.Len()-9]), Options{})
		wantError(t, err, "cut short")
	}
}

func TestWorkflowRoundTrip(t *testing.T) {
	const flat = `{"version": 1,
"files": {
"./in \"{cores}\"": 1500000,
"é": 0.5},
"at": {
"./in \"{cores}\"": ["vm1", "store"]},
"results": [],
"tasks": {
"a[1]": {"kind": "a", "runtime": 1e-07, "cores": 2, "memory": 8, ` +
		`"inputs": ["./in \"{cores}\""], "outputs": ["é"], "private": true},
"b": {"runtime_on": {"vm1": 3}, "after": ["a[1]"], "where": ["vm"], "same_site_as": "a[1]"}}}
`
	var out strings.Builder
	if err := WriteWorkflow(&out, read(t, flat)); err != nil {
		t.Fatal(err)
	}
	equal(t, "flat form", out.String(), flat)

	out.Reset()
	if err := WriteWorkflow(&out, read(t, thumbnails, photos...)); err != nil {
		t.Fatal(err)
	}
	back := read(t, out.String())
	equal(t, "ids", ids(back), "shrink[photos/a.jpg] shrink[photos/b.jpg] page")
	equal(t, "guessed runtime", *back.Tasks[2].Runtime, workflow.GuessedRuntime)
}
