package format

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/workflow"
)

// readWith reads a workflow with values given as NAME=VALUE, and with p.yaml if that is among the files.
func readWith(t *testing.T, set []string, files ...string) (*workflow.Workflow, error) {
	t.Helper()
	path := folder(t, append([]string{"workflow.yaml"}, files...)...)
	var overrides Overrides
	paramsFile := filepath.Join(filepath.Dir(path), "p.yaml")
	if _, err := os.Stat(paramsFile); err == nil {
		overrides.Files = []string{paramsFile}
	}
	for _, given := range set {
		name, value, _ := strings.Cut(given, "=")
		overrides.Set = append(overrides.Set, workflow.Param{Name: name, Value: value})
	}
	w, _, err := ReadWorkflow(path, Options{Overrides: overrides})
	return w, err
}

func TestParamsFillEveryKey(t *testing.T) {
	w := read(t, `
params: {n: 007, v: 1.10, flag: no, ref: {fasta: ref/g.fa}, cpus: 4, ks: [21, 33], none: [], mate: "", tag: "3.12"}
files: {"{params.ref.fasta}": 3GB}
results: "out/{params.ref.fasta.stem}.{params.ks}"
tasks:
  a:
    inputs: ["{params.ref.fasta}", "{params.mate}", "x/{params.none}"]
    outputs: "out/{params.ref.fasta.stem}.{params.ks}"
    cores: "{params.cpus}"
    container: "python:{params.tag}"
    run: tool {params.n} {params.v} {params.flag} {params.ks} {{params.n}}
  b: {run: "true"}
  c: {runtime: "{params.cpus}m"}
`)
	a := w.Tasks[0]
	equal(t, "inputs", a.Inputs, []string{"ref/g.fa"})
	equal(t, "outputs", a.Outputs, []string{"out/g.21", "out/g.33"})
	equal(t, "results", w.Results, a.Outputs)
	equal(t, "sized file", w.Files[0].Name, "ref/g.fa")
	equal(t, "cores", a.Cores, 4)
	equal(t, "image", a.Command.Container, "python:3.12")
	equal(t, "script", strings.ReplaceAll(a.Command.Script, "'", ""), "tool 007 1.10 no 21 33 {params.n}")
	equal(t, "first parameter, which is not cpus", a.Command.Params[0], workflow.Param{Name: "flag", Value: "no"})
	equal(t, "list", a.Command.Params[1], workflow.Param{Name: "ks", Value: "[21, 33]"})
	equal(t, "parameters of b", w.Tasks[1].Command.Params, nil)
	equal(t, "runtime", *w.Tasks[2].Runtime, 240)
}

func TestParamsGiveTheValuesOfEach(t *testing.T) {
	w := read(t, `
params: {ks: [21, 33], last: 2, first: "01", sheet: s.csv, dir: in, key: name, q: 5}
tasks:
  list: {each: {k: "{params.ks}"}, run: "echo {k} {params.q}"}
  mixed: {each: {k: [1, "k{params.ks}"]}}
  range: {each: {i: {range: ["{params.first}", "{params.last}"]}}}
  sheet: {each: {r: {csv: "{params.sheet}", by: "{params.key}"}}}
  glob: {each: {f: {glob: "{params.dir}/*.{txt,md}"}}}
`, "s.csv", "n,name\n1,x\n2,x\n", "in/a.txt", "")
	equal(t, "ids", ids(w),
		"list[21] list[33] mixed[1] mixed[k21] mixed[k33] range[01] range[02] sheet[x] glob[in/a.txt]")
	first, second := w.Tasks[0].Command.Params, w.Tasks[1].Command.Params
	equal(t, "parameters", first, []workflow.Param{{Name: "q", Value: "5"}})
	if &first[0] != &second[0] {
		t.Error("each task has its own copy of the step's parameters")
	}
}

func TestOverridesAreKeptForTheNextExpansion(t *testing.T) {
	const text = `
params: {a: 1, b: 1, m: {c: 1, d: 1}, ks: [1], need: , out: made}
tasks:
  use: {each: {r: {csv: "{params.out}/t.csv"}}, run: "echo {r}"}
  make: {outputs: "{params.out}/t.csv", run: "echo {params.a} {params.b} {params.m.c} {params.m.d} {params.ks}"}
`
	odd := `["x,y", null-, "null", "", "é\n\"", '#', -1, 007]`
	w, err := readWith(t, []string{"b=[3], 4", "ks=" + odd}, text, "p.yaml", "a: 02\nb: 2\nm: {c: 2}\nneed: x\n")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "pending", w.Pending, []string{"use"})
	equal(t, "first overrides", w.Overrides.Params[:2],
		[]workflow.Param{{Name: "a", Value: "02"}, {Name: "b", Value: "[3], 4"}})
	equal(t, "list", w.Overrides.Params[2].Value, `["x,y", null-, "null", "", "é\n\"", "#", "-1", 007]`)
	equal(t, "sources", w.Sources, w.Overrides.Files)
	if !strings.HasPrefix(w.Tasks[0].Command.Template, "echo 02 [3], 4 2 1 ") {
		t.Errorf("history would not tell the values apart by %q", w.Tasks[0].Command.Template)
	}
	if err := os.Remove(w.Overrides.Files[0]); err != nil {
		t.Fatal(err)
	}
	again, err := w.Expand(workflow.Expansion{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "command", again.Tasks[0].Command, w.Tasks[0].Command)
	equal(t, "overrides", again.Overrides, w.Overrides)
}

func TestAGlobPassesOverWhatOtherValuesLeft(t *testing.T) {
	w := read(t, `
params: {dir: o, tag: new, ks: [1]}
tasks:
  each: {each: {i: [1]}, outputs: "{params.dir}/{i}.{params.tag}.txt", run: x}
  list: {outputs: "o/k{params.ks}", run: x}
  own: {each: {f: {glob: "o/*"}}, run: x}
  other: {each: {f: {glob: "prepared/*"}}, run: x}
`, "o/1.old.txt", "", "o/k2", "", "o/1.mine.txt", "", "prepared/1.old.txt", "")
	w, err := w.Expand(workflow.Expansion{Leftover: func(name string) bool { return name != "o/1.mine.txt" }})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "ids", ids(w), "each[1] list own[o/1.mine.txt] own[o/1.new.txt] own[o/k1] other[prepared/1.old.txt]")
}

func TestWorkflowsWithoutParamsKeepTheWord(t *testing.T) {
	const step = "tasks: {a: {each: {params: {csv: s.csv}}, run: 'echo {params.x}'}}\n"
	for _, text := range []string{step, step + "params: {x: other}"} {
		script := read(t, text, "s.csv", "x\ncell\n").Tasks[0].Command.Script
		equal(t, "script", strings.ReplaceAll(script, "'", ""), "echo cell")
	}
	w, warnings, err := ReadWorkflow(folder(t, "w.yaml", "tasks: {a: {run: 'echo {params.x}'}}"), Options{})
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "declare it under params") {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	equal(t, "script", w.Tasks[0].Command.Script, "echo {params.x}")
}

func TestFaultsOfParams(t *testing.T) {
	const head = "params: {min_qual: 20, ks: [1, 2], ref: {fa: a}, need: , empty: '', none: []}\ntasks:\n  a: "
	for _, c := range []struct{ step, set, file, want string }{
		{step: "{run: 'echo {params.min_qal}'}", want: `workflow.yaml:3: tasks.a.run: {params.min_qal}: ` +
			`there is no parameter "min_qal"; did you mean "min_qual"?`},
		{step: "{run: 'echo {params}'}", want: "use one of: min_qual, ks"},
		{step: "{run: 'echo {params.ref}'}", want: `name one of them, such as "ref.fa"`},
		{step: "{run: 'echo {params.ref.fa.stm}'}", want: `did you mean "stem"?`},
		{step: "{run: 'echo {params.need}'}", want: "--set need=VALUE"},
		{step: "{cores: '{params.ks}'}", want: "is a list of 2 values, and one is needed"},
		{step: "{cores: '{params.none}'}", want: "is a list of 0 values"},
		{step: "{inputs: '{params.empty}/a'}", want: "would name another file"},
		{step: "{each: {f: {glob: '{params.empty}/*'}}}", want: "would name another file"},
		{step: "{each: {k: '{params.min_qual}'}}", want: "a list is needed"},
		{step: "{each: {k: '{params.none}'}}", want: "the list is empty"},
		{step: "{each: {k: {params.ks}}}", want: "put the value in quotes"},
		{step: "{each: {k: '{params.ks}'}}", set: "ks=1,1", want: "listed twice"},
		{step: "{}", set: "minqual=1", want: `--set minqual: there is no parameter "minqual"; did you mean "min_qual"`},
		{step: "{}", set: "ks=[1", want: "is not a list"},
		{step: "{}", set: "ks=1,,2", want: "is not a list"},
		{step: "{}", file: "ks: 1\nref: {faa: b}", want: `p.yaml:2: ref.faa: there is no parameter "ref.faa"; did you`},
		{step: "{}", file: "min_qual: [1]", want: "p.yaml:1: min_qual: expected one value"},
		{step: "{}", file: "ks: 21,33", want: "could be one value or several"},
		{step: "{}", file: "min_qual:", want: "it has no value"},
		{step: "{}", file: "min_qual=3", want: "expected a map from names to values"},
		{step: "{}", file: "min_qual: '{params.ks}'", want: "cannot use another"},
	} {
		files := []string{head + c.step}
		if c.file != "" {
			files = append(files, "p.yaml", c.file)
		}
		_, err := readWith(t, strings.Fields(c.set), files...)
		wantError(t, err, c.want)
	}
	overrides := Overrides{Set: []workflow.Param{{Name: "a", Value: "1"}}}
	_, _, err := ReadWorkflow(folder(t, "t.csv", "name,runtime\na,1\n"), Options{Overrides: overrides})
	wantError(t, err, "its format has no parameters")
}

const lanes = "lane,sample,ref,fq2,mem\n1,S1,a.fa,x.fq,1GB\n1,S2,b.fa,,2GB\n2,S1,a.fa,,1GB\n3,S1,c.fa,y.fq,1GB\n"

func TestGroupsOfRows(t *testing.T) {
	w := read(t, `
params: {mates: [1, 2]}
tasks:
  merge:
    each: {s: {csv: s.csv, by: Sample}}
    inputs: ["{s.sample}.{s.lane}.{s.ref.stem}", "{s.ref}", "{s.fq2}"]
    outputs: "out/{s}"
    memory: "{s.mem}"
    run: echo {s.sample} {s.lane}
  pair:
    each: {s: {csv: s.csv, by: [sample, ref]}}
    inputs: "{s.lane}_R{params.mates}"
`, "s.csv", lanes)
	equal(t, "ids", ids(w), "merge[S1] merge[S2] pair[S1,a.fa] pair[S2,b.fa] pair[S1,c.fa]")
	first := w.Tasks[0]
	equal(t, "inputs", first.Inputs, []string{"S1.1.a", "S1.2.a", "S1.3.c", "a.fa", "c.fa", "x.fq", "y.fq"})
	equal(t, "outputs", first.Outputs, []string{"out/S1"})
	equal(t, "memory", first.Memory, 1e9)
	equal(t, "script", strings.ReplaceAll(first.Command.Script, "'", ""), "echo S1 1 2 3")
	equal(t, "inputs of one row", w.Tasks[1].Inputs, []string{"S2.1.b", "b.fa"})
	equal(t, "two lists", w.Tasks[2].Inputs, []string{"1_R1", "1_R2", "2_R1", "2_R2"})
}

func TestFaultsOfGroups(t *testing.T) {
	const bySample = "{each: {s: {csv: s.csv, by: sample}}"
	for _, c := range []struct{ step, sheet, want string }{
		{"{each: {s: {csv: s.csv, by: smaple}}}", lanes, `s.csv:1: there is no column "smaple" to group by; did you`},
		{"{each: {s: {csv: s.csv, by: []}}}", lanes, "name the column"},
		{"{each: {s: {glob: '*', by: a}}}", lanes, "only the rows of a sheet"},
		{bySample + ", cores: '{s.lane}'}", lanes, "a list of 3 values (in task a[S1])"},
		{bySample + ", inputs: 'in/{s.fq2}'}", lanes, "would name another file"},
		{bySample + ", run: x, conda: '{s.env}'}", "sample,env\nS1,\nS1,tools\n", "a list of 2 values"},
		{bySample + "}", "sample,lane\nS1,1\n,2\n", "s.csv:3: sample is empty"},
		{bySample + "}", "sample,lane\nS1,1\nS1,1\n", "s.csv:3: the row is repeated from line 2"},
		{bySample + "}", "sample,lane\nS1,1\n\"S1 \",2\n", "would both be named"},
	} {
		_, err := readWith(t, nil, "tasks: {a: "+c.step+"}", "s.csv", c.sheet)
		wantError(t, err, c.want)
	}
}
