package format

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/workflow"
)

// outline gives a task a line: id, kind, runtime, parents, then the files that it reads and writes.
func outline(t *testing.T, w *workflow.Workflow) string {
	t.Helper()
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for task := range int32(len(w.Tasks)) {
		fmt.Fprintf(&text, "%s %s %g", w.Tasks[task].ID, w.Tasks[task].KindName(), w.Tasks[task].BaseRuntime())
		for _, parent := range g.Parents(task) {
			fmt.Fprintf(&text, " ^%s", w.Tasks[parent].ID)
		}
		for i, files := range [][]int32{g.Inputs(task), g.Outputs(task)} {
			for _, file := range files {
				fmt.Fprintf(&text, " %c%s=%g", "<>"[i], g.Files[file].Name, g.Files[file].Size)
			}
		}
		text.WriteString("\n")
	}
	return strings.TrimSpace(text.String())
}

// A sample is a small file of one format, what it reads as, and a part of each of its warnings.
type sample struct {
	format, text, want string
	warnings           []string
}

var samples = []sample{
	{"dax", `<?xml version="1.0" encoding="ISO-8859-1"?>
<adag jobCount="9">
<job id="a" name="cut" runtime="-3"><uses file="raw" link="input" size="5"/>
  <uses file="part" link="output" size="7"/></job>
<job id="b" name="cut" runtime="-1"><uses file="raw" link="input" size="6"/>
  <uses file="part" link="output" size="-8"/></job>
<job id="c" name="join"><profile namespace="pegasus" key="runtime"> 4 </profile>
  <uses name="part" link="input" size="9"/></job>
<job id="d" name="join" runtime="2"><uses file="part" link="input" size="1"/></job>
<child ref="c"><parent ref="a"/><parent ref="b"/><parent ref="d"/></child>
</adag>`, `a cut 0 <raw=6 >part#a=7
b cut 0 <raw=6 >part#b=0
c join 4 ^a ^b ^d <part#a=7 <part#b=0
d join 2 <part#=1`, []string{
		`:3: a negative runtime counts as 0 (2 cases, the first "a")`,
		"negative size", "several tasks write", "several sizes", "taken as supplied",
	}},
	{"wfformat", `{"schemaVersion": "1.2", "workflow": {"jobs": [
{"name": "join_1", "runtime": 2, "memory": 3, "parents": ["cut_ID01"],
 "files": [{"name": "f", "link": "input", "size": 9}]},
{"name": "cut_ID01", "runtime": "1.5", "parents": [], "children": ["last"],
 "files": [{"name": "f", "link": "output", "size": 9}]},
{"name": "last", "category": "end", "runtime": 0}]}}`,
		"join_1 join 2 ^cut_ID01 <f=9\ncut_ID01 cut 1.5 >f=9\nlast end 0 ^cut_ID01", nil},
	{"wfformat", `{"schemaVersion": "1.4", "workflow": {"tasks": [
{"name": "QC", "id": "1", "runtimeInSeconds": 1, "parents": [],
 "files": [{"name": "f", "path": "/a/", "link": "output", "sizeInBytes": 4}]},
{"name": "QC", "id": "2", "runtimeInSeconds": 2, "parents": [],
 "files": [{"name": "f", "path": "/a/", "link": "input", "sizeInBytes": 4},
 {"name": "f", "path": "/b/", "link": "output", "sizeInBytes": 5}]}]}}`, "1 QC 1 >/a/f=4\n2 QC 2 ^1 </a/f=4 >/b/f=5",
		nil},
	{"dot", `/* by hand */ strict digraph "g 1" {
  node [Weight=3]
  "à b" [weight="1.5", kind=cut]
  "à b" -> {c d} [Weight=0.5]; c -> e
  c -> e
}`, `à b cut 1.5 >"à b">c=0.5 >"à b">d=0.5
c task 3 ^à b <"à b">c=0.5
d task 3 ^à b <"à b">d=0.5
e task 3 ^c`, []string{"only the first edge"}},
	{"dot", `digraph { node [size=2]; a -> b [size="-1."]; a -> c [size=-1]; b -> c [size=0] }`,
		"a task 2\nb task 2 ^a >b>c=0\nc task 2 ^b ^a <b>c=0", nil},
	{"stg", "  2\n 0 0 0\n 1 9 1 0\n 2 4 1 1\n 3 0 1 2\n# by hand\n", "1 task 9\n2 task 4 ^1",
		[]string{"dummy entry or exit task is left out (2 cases"}},
	{"stg", "2\n0 0 0\n1 9 1\n0 0\n2 4 1\n1 7\n3 0 1\n2 0\n", "1 task 9 >1>2=7\n2 task 4 ^1 <1>2=7", []string{"dummy"}},
	{"etc", "2 2 0\n1.5\n2.5\n0\n8\n", "0 task 2\n1 task 4", nil},
	{"etc", "1.5 2.5\n0 8\n", "0 task 2\n1 task 4", nil},
	{"etc", "3 2\n1 3\n3 5\n", "0 task 2.5\n1 task 2\n2 task 4", []string{"nearly a header"}},
	{"csv", "kind,name,runtime\nk,a,5\n#k,x,1\nk,total,7\n", "a k 5\ntotal k 7", nil},
	{"gocj", "127000\n83000", "0 job 127000\n1 job 83000", nil},
	{"csv", "name,kind,runtime,input size,result size\ncafé,cut,1.5,2MB,300\nb,cut,2m,,0\n",
		"café cut 1.5 <café.in=2e+06 >café.out=300\nb cut 120", nil},
	{"csv", "Tasks: week 3;;;\n\n NAME ; Complexity;Input_Size (kB);note\n\"café\";\"1,5\";2000;x\n;;;\nb;2,5;1;y\n" +
		"# Total;4;2001;\n",
		"café task 1.5 <café.in=2e+06\nb task 2.5 <b.in=1000", []string{`is not read (1 case, "note")`}},
}

func TestEachFormatIsToldByItsContent(t *testing.T) {
	for _, s := range samples {
		crlf := strings.ReplaceAll(s.text, "\n", "\r\n")
		for _, c := range [][2]string{{"", s.text}, {s.format, s.text}, {"", crlf}} {
			w, warnings, err := ReadWorkflow(folder(t, "input", c[1]), Options{Format: c[0]})
			if err != nil {
				t.Fatalf("%s: %v", s.format, err)
			}
			equal(t, s.format, outline(t, w), s.want)
			if len(warnings) != len(s.warnings) {
				t.Fatalf("%s: the warnings are %q, want %q", s.format, warnings, s.warnings)
			}
			for i, part := range s.warnings {
				wantError(t, fmt.Errorf("%s", warnings[i]), part)
			}
		}
	}
}

func TestAMatrixWithNoHeaderNeedsItsMachines(t *testing.T) {
	path := folder(t, "input", strings.Repeat("1.5\n", 6))
	_, _, err := ReadWorkflow(path, Options{})
	wantError(t, err, "give --machines N")
	w, _, err := ReadWorkflow(path, Options{Machines: 3})
	if err != nil || w.Machines != 3 || len(w.Tasks) != 2 {
		t.Errorf("with three machines: %+v, %v", w, err)
	}
	w, warnings, err := ReadWorkflow(folder(t, "input", strings.Repeat("1.5\n", 8192)), Options{})
	if err != nil || w.Machines != 16 || len(warnings) != 1 {
		t.Errorf("at Braun's size: %v, %q", err, warnings)
	}
}

// badForeign holds a text, and then parts of its error.
var badForeign = [][]string{
	{`<adag><dax id="inner" file="in.dax"/>` + "\n" +
		`<job id="a" runtime="x"/><child ref="a"><parent ref="z"/></child></adag>`,
		`input:1: the job "inner" is a sub-workflow (<dax> "in.dax")`, `input:2: runtime: "x"`, `there is no job "z"`},
	{`<?xml version="1.0"?><html/>`, "starts with <html>"},
	{"<adag>\n<job id='a'>\n</adag>", "input:3: not valid XML"},
	{"<adag>" + strings.Repeat("<a>", 200), "nested more than 100"},
	{`<!DOCTYPE adag [<!ENTITY a "aaaa">]><adag><job id="&a;"/></adag>`, "not valid XML"},
	{"graph g { a -- b }", "undirected"},
	{"digraph {\n a [Weight=\"1,500\"]\n}", `"a": weight: "1,500"`},
	{"digraph { a -> b [size=-2] }", `"a>b": size: "-2"`},
	{"1\n0 0 0\n1 1 1 0\n2 0 1 1\n3 0 1 2\n", "input:5: line 1 promises 1 tasks"},
	{"digraph {\n a -> \n}", "input:3: not valid DOT"},
	{"digraph {" + strings.Repeat("{", 200) + strings.Repeat("}", 201), "nested more than 100"},
	{"3\n0 0 0\n1 1 1 0\n", "promises 3 tasks"},
	{"1\n0 0 0\n1 1 2 0\n", "input:3: task 1 is said to have 2 parents"},
	{"2 2\n1.0\n2.0\n3.0\n", "promises 2 tasks on 2 machines, but 3 values follow"},
	{"100\n1,500\n-4\n", `input:2: "1,500"`, `input:3: "-4"`},
	{"name,runtime,input size\na,\"1,500\",1\nb,1,40Mb\na,1,1\n", "input:2: runtime: \"1,500\" has a mark",
		"input:3: input size: \"40Mb\" could mean bits or bytes", `input:4: name: "a" is repeated`},
	{"name,runtmie,input size\na,1,1\n", `did you mean "runtime"?`},
	{"kind,name,runtime\nk,a,5\nk,b,7\n,Grand Total:,12\n", `input:4: "Grand Total:" could be a task or the total`},
	{"name;runtime\na;1,500\n", `input:2: runtime: "1,500" has a mark`},
	{"sample,reads\na,1\n", "a list of tasks has the columns"},
	{"pegasus: '5.0'\njobs:\n- {type: pegasusWorkflow, id: inner, file: in.yml}",
		`input:3: jobs: the job "inner" is a sub-workflow (pegasusWorkflow "in.yml")`},
	{"pegasus: '5.0'\njobs:\n- {id: a, name: ls, argumnets: []}", `did you mean "arguments"?`},
	{"pegasus: '5.0'\nreplicaCatalog: {replica: []}\njobs:\n" +
		"- {id: a, name: ls, uses: [{lfn: f, type: output, optinal: true}]}\njobDependencies: [{id: a, childs: [a]}]",
		`did you mean "replicas"?`, `did you mean "optional"?`, "childs: unknown key"},
	{"name,runtime (1000 s)\na,5\nb,6\n", `input:1: runtime (1000 s): "1000 s" is no unit`},
	{"date\ndate >> $(cat name)\n", "input:2: it appends to a file whose name is worked out"},
	{"task:\n  a: {run: 'true'}\n", `did you mean "tasks"?`},
	{"#!/bin/sh\ncd x\nls\n", "this is a script"},
	{"Dear reader, this is prose.\n", "its format cannot be told"},
	{"echo a > x\necho b > x\necho c >> log\ncd sub\nfor i in 1 2; do\ncat ../input\n",
		`input:4: "cd sub" changes only its own shell`, "input:5: "},
	{"PK\x03\x04", "zip archive or a spreadsheet"},
}

func TestBadFilesOfOtherFormats(t *testing.T) {
	for _, c := range badForeign {
		_, _, err := ReadWorkflow(folder(t, "input", c[0]), Options{})
		wantError(t, err, c[1:]...)
	}
}
