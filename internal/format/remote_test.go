package format

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// lab has a site of each kind.
func lab() *platform.Platform {
	return &platform.Platform{Sites: []platform.Site{
		platform.NewSite("laptop", platform.Device), platform.NewSite("hpc", platform.VM),
		platform.NewSite("fn", platform.Function), platform.NewSite("bucket", platform.Store),
	}}
}

func readOn(t *testing.T, p *platform.Platform, text string, others ...string) (*workflow.Workflow, []string, error) {
	t.Helper()
	return ReadWorkflow(folder(t, append([]string{"w.yaml", text}, others...)...), Options{Platform: p})
}

func readInLab(t *testing.T, text string, others ...string) *workflow.Workflow {
	t.Helper()
	w, warnings, err := readOn(t, lab(), text, others...)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	graphOf(t, w)
	return w
}

func graphOf(t *testing.T, w *workflow.Workflow) *workflow.Graph {
	t.Helper()
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// holding stands for sites that hold these files.
func holding(names ...string) workflow.Expansion {
	return workflow.Expansion{Glob: func(pattern string, hidden bool) (found []string, _ error) {
		for _, name := range names {
			isShown := hidden || !strings.Contains(name, "/.")
			if isShown && doublestar.MatchUnvalidated(pattern, name) {
				found = append(found, name)
			}
		}
		return found, nil
	}}
}

func expandWith(t *testing.T, w *workflow.Workflow, with workflow.Expansion) *workflow.Workflow {
	t.Helper()
	expanded, err := w.Expand(with)
	if err != nil {
		t.Fatal(err)
	}
	graphOf(t, expanded)
	return expanded
}

func TestRemoteNamesAreCleanedAndStaged(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	const text = `tasks: {a: {each: {r: {csv: s.csv}}, inputs: "{r.f}", run: "cat {r.f} {inputs} {inputs.listfile}"}}`
	outside := new(workflow.Workflow).StagedPath
	for written, want := range map[string][2]string{
		"hpc://a/./b/../c/": {"hpc:/a/c", ".tierwise/remote/hpc/root/a/c"},
		"hpc:/../a":         {"hpc:/a", ".tierwise/remote/hpc/root/a"},
		"hpc:~/a//b/":       {"hpc:~/a/b", ".tierwise/remote/hpc/home/a/b"},
		"hpc:~/.":           {"hpc:~/", ".tierwise/remote/hpc/home"},
		"s3://b/x/../k":     {"s3://b/k", ".tierwise/remote/bucket/b/k"},
		"s3://b/d//":        {"s3://b/d/", ".tierwise/remote/bucket/b/d"},
		"s3://b":            {"s3://b/", ".tierwise/remote/bucket/b"},
		"laptop:/a//b":      {"/a/b", outside("/a/b")},
		"laptop:~/a":        {"/home/me/a", outside("/home/me/a")},
		"hpc:a":             {"hpc:a", "hpc:a"},
	} {
		task := readInLab(t, text, "s.csv", "id,f\n1,"+written+"\n").Tasks[0]
		equal(t, written, task.Inputs, want[:1])
		words := strings.Fields(strings.ReplaceAll(task.Command.Script, "'", ""))
		equal(t, written, words[1:3], []string{want[1], want[1]})
		equal(t, written, task.Command.Lists[0].Names, want[1:])
	}
}

func TestPartsOfRemoteNames(t *testing.T) {
	const text = `tasks:
  a:
    each: {r: {csv: s.csv}}
    inputs: ["{r.f}", "{r.f}.bai", "{r.f.dir}/ref"]
    outputs: "out/{r.f.stem}{r.f.ext}"
    run: echo {r.url} {r.f.dir}
  b: {each: {r: {csv: s.csv}}, inputs: "{r.f.dir}", run: ls}
`
	w := readInLab(t, text, "s.csv", "f,url\nhpc:/a.bam,s3://b/k\ns3://b/d/c.bam,hpc:/x\n")
	equal(t, "ids", ids(w), "a[hpc:/a.bam] a[s3://b/d/c.bam] b[hpc:/a.bam] b[s3://b/d/c.bam]")
	equal(t, "inputs", w.Tasks[0].Inputs, []string{"hpc:/a.bam", "hpc:/a.bam.bai", "hpc:/ref"})
	equal(t, "inputs", w.Tasks[1].Inputs, []string{"s3://b/d/c.bam", "s3://b/d/c.bam.bai", "s3://b/d/ref"})
	equal(t, "outputs", w.Tasks[1].Outputs, []string{"out/c.bam"})
	equal(t, "folders", slices.Concat(w.Tasks[2].Inputs, w.Tasks[3].Inputs), []string{"hpc:/", "s3://b/d/"})
	script := strings.ReplaceAll(w.Tasks[0].Command.Script, "'", "")
	equal(t, "a cell that is no file stays text", script, "echo s3://b/k .tierwise/remote/hpc/root")
}

// badRemote pairs the steps of a workflow with the error that they draw.
var badRemote = [][2]string{
	{`a: {inputs: "fn:/x", run: x}`, "names a function"},
	{`a: {inputs: "bucket:/x", run: x}`, "names the store"},
	{`a: {inputs: "gs://b/k", run: x}`, "cannot be reached"},
	{`a: {each: {f: {glob: "https://b/*"}}, run: x}`, "cannot be reached"},
	{`a: {inputs: "s3:///k", run: x}`, "names no bucket"},
	{`a: {inputs: "s3://b/../c/k", run: x}`, "climbs out of its bucket"},
	{`a: {outputs: "hpc:~/a/../../k", run: x}`, "climbs out of ~"},
	{`a: {inputs: "./hpc:/k", run: x}`, "named like the site"},
	{`a: {tools: "hpc:/t.sh", run: x}`, "tools are sent from the device"},
	{`a: {each: {r: {csv: "hpc:/s.csv"}}, run: x}`, "a sheet is read on the device"},
	{`a: {each: {r: {csv: "hcp:/s.csv"}}, run: x}`, `no site "hcp"; did you mean "hpc"?`},
	{`a: {each: {f: {glob: "hcp:/*"}}, run: x}`, `no site "hcp"; did you mean "hpc"?`},
	{`a: {each: {f: {glob: "s3://*/k"}}, run: x}`, "wildcard in its bucket"},
	{`a: {each: {f: {glob: "hpc:/[a"}}, run: x}`, "cannot be matched"},
	{`a: {outputs: "hpc:/", run: x}`, "a whole root, home or bucket"},
	{`a: {outputs: "hpc:~/a/..", run: x}`, "a whole root, home or bucket"},
	{`a: {outputs: "s3://b", run: x}`, "a whole root, home or bucket"},
	{`a: {each: {f: ["hpc:/k"]}, outputs: "out/{f}.txt", run: x}`, "use its .name or .stem"},
	{`a: {outputs: "s3://b/d/", run: x}, b: {each: {f: {glob: "s3://b/d/*"}}, run: x}`, "from outputs on the device"},
	{`a: {outputs: "hpc:/d/e", run: x}, b: {each: {f: {glob: "hpc:/d/*/*"}}, run: x}`, "from outputs on the device"},
	{`a: {outputs: "s3://b/d/", run: x}, b: {inputs: "s3://b/d/k", run: x}`, "writes as a whole"},
	{`a: {outputs: "hpc:~/d/k", run: x}, b: {inputs: "hpc:~/d", run: x}`, "reads as a whole"},
	{`a: {inputs: "s3://b/k", private: true, run: x}`, "must stay out of the store"},
}

func TestBadRemoteNames(t *testing.T) {
	for _, c := range badRemote {
		w, _, err := readOn(t, lab(), "tasks:\n  {"+c[0]+"}")
		if err == nil {
			_, err = w.Graph()
		}
		wantError(t, err, "w.yaml:2: ", c[1])
	}
	const object = `tasks: {a: {inputs: "s3://b/k", run: x}}`
	_, _, err := readOn(t, nil, object)
	wantError(t, err, "w.yaml:1: ", "the platform has none")
	p := lab()
	p.Site("bucket").Reach.Local = true
	_, _, err = readOn(t, p, object)
	wantError(t, err, "w.yaml:1: ", `"bucket" has no s3`)

	_, warnings, _ := readOn(t, lab(), `tasks: {a: {outputs: "hcp:/k", run: x}}`)
	wantError(t, errors.New(strings.Join(warnings, "")), "is written on the device", `did you mean "hpc"?`)
}

func TestNamesWithNoCommandStayLabels(t *testing.T) {
	w := read(t, `tasks: {a: {inputs: ["s3://b//k", "https://x/y"]}}`)
	equal(t, "inputs", w.Tasks[0].Inputs, []string{"s3://b//k", "https://x/y"})
}

const remoteGlobs = `tasks:
  first: {inputs: "hpc:/out/a.bam", outputs: first, run: x}
  map: {each: {f: {glob: "hpc:/raw/*.fq"}}, inputs: "{f}", outputs: "hpc:/out/{f.stem}.bam", run: x}
  count: {each: {f: {glob: "hpc:/out/*.bam"}}, inputs: "{f}", outputs: "{f.stem}.n", run: x}
  pick: {each: {f: {glob: "**/a*"}}, inputs: "{f}", run: x}
  join: {inputs: {from: count}, outputs: all, run: x}
`

func TestRemoteGlobsWaitToBeListed(t *testing.T) {
	w := readInLab(t, remoteGlobs)
	equal(t, "pending", w.Pending, []string{"first", "map", "count", "pick", "join"})
	with := holding("hpc:/out/mine.bam", "hpc:/out/old.bam", "hpc:/raw/.c.fq", "hpc:/raw/a.fq")
	with.Leftover = func(name string) bool { return name == "hpc:/out/old.bam" }
	w = expandWith(t, w, with)
	equal(t, "ids", ids(w), "first map[hpc:/raw/a.fq] count[hpc:/out/a.bam] count[hpc:/out/mine.bam] pick[a.n] join")
	equal(t, "pending", w.Pending, nil)

	with = holding("hpc:/raw/b.fq")
	with.Wrote = func(step, name string) bool { return step == "map" && name == "hpc:/out/a.bam" }
	_, err := w.Expand(with)
	wantError(t, err, `the input "hpc:/out/a.bam" is left over`)
	_, err = w.Expand(holding())
	wantError(t, err, "w.yaml:3: ", "matches nothing in hpc:/raw")
	_, err = w.Expand(workflow.Expansion{Glob: func(string, bool) ([]string, error) { return nil, os.ErrPermission }})
	wantError(t, err, "w.yaml:3: ", "permission denied")
}

func TestTheDeviceMayBeNamedInAGlobOrASheet(t *testing.T) {
	home := filepath.Dir(folder(t, "a.fq", "", "s.csv", "id\nS1\n"))
	t.Setenv("HOME", home)
	w := readInLab(t, `tasks: {a: {each: {f: {glob: "laptop:~/*.fq"}, r: {csv: "laptop:~/s.csv"}}, run: x}}`)
	equal(t, "ids", ids(w), "a["+home+"/a.fq,S1]")
}

func TestAFolderInABucketStandsForItsObjects(t *testing.T) {
	w := readInLab(t, `tasks:
  a: {inputs: ["s3://b/d[1]/", x], outputs: "s3://b/made/", run: "ls {inputs}"}
  b: {inputs: "s3://b/made/", run: x}
`)
	listed := expandWith(t, w, holding("s3://b/d1/no", "s3://b/d[1]/", "s3://b/d[1]/.h", "s3://b/d[1]/e/k"))
	equal(t, "inputs", listed.Tasks[0].Inputs, []string{"s3://b/d[1]/.h", "s3://b/d[1]/e/k", "x"})
	equal(t, "script", listed.Tasks[0].Command.Script, w.Tasks[0].Command.Script)
	equal(t, "a folder that a task writes", listed.Tasks[1].Inputs, []string{"s3://b/made/"})
	_, err := w.Expand(holding("s3://b/d[1]/"))
	wantError(t, err, "w.yaml:2: ", `missing input "s3://b/d[1]/"`)
	_, err = w.Expand(holding("s3://b/d[1]/a//k"))
	wantError(t, err, "w.yaml:2: ", "cannot be a path")
}

const tempAndDeliver = `deliver: {./end: hpc, "s3://b/k": bucket}
tasks:
  a: {inputs: "hpc:/in", outputs: [mid, "hpc:/mid"], temp: true, run: "x {outputs}"}
  b: {inputs: mid, outputs: [end, "s3://b/k"], run: x}
  c: {inputs: "s3://b/k", run: x}
`

func TestExportsKeepTempDeliverAndRemoteNames(t *testing.T) {
	g := graphOf(t, readInLab(t, tempAndDeliver))
	want := []workflow.Node{
		{Name: "hpc:/in", At: []string{"hpc"}, Home: "hpc", Deliver: "hpc", Producer: workflow.None},
		{Name: "mid", Temp: true},
		{Name: "hpc:/mid", Home: "hpc", Deliver: "hpc", Temp: true},
		{Name: "end", Deliver: "hpc", Producer: 1, Result: true},
		{Name: "s3://b/k", Home: "bucket", Deliver: "bucket", Producer: 1, Result: true},
	}
	equal(t, "files", g.Files, want)
	for format := range exports {
		back, _, err := ReadWorkflow(folder(t, "export", exported(t, format, g)), Options{Platform: lab()})
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		files := graphOf(t, back).Files
		for i := range files {
			files[i].Sized = false // WfFormat has to give every file a size
		}
		equal(t, format, files, want)
	}
}

func TestBadDeliveries(t *testing.T) {
	for entry, want := range map[string]string{
		"mid: hpc":             "this is not a result",
		"nothing: hpc":         "this is not a result",
		`"s3://b/k": hpc`:      `by its name the file ends on "bucket"`,
		"end: hpc, ./end: hpc": "listed twice",
	} {
		_, tasks, _ := strings.Cut(tempAndDeliver, "\n")
		_, _, err := readOn(t, lab(), "deliver: {"+entry+"}\n"+tasks)
		wantError(t, err, "w.yaml:1: ", want)
	}
}

func TestAListingIsNeverTemp(t *testing.T) {
	w := read(t, `tasks:
  a: {outputs: [rows.csv, scratch], temp: true, run: x}
  b: {each: {r: {csv: rows.csv}}, run: x}
`)
	w = expandWith(t, w, workflow.Expansion{
		Listings: []workflow.Listing{{File: "rows.csv", Source: folder(t, "rows.csv", "id\n1\n")}},
	})
	want := []workflow.Node{{Name: "rows.csv", Result: true}, {Name: "scratch", Temp: true}}
	equal(t, "files", graphOf(t, w).Files, want)
}
