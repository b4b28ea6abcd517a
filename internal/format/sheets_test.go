package format

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tierwise/tierwise/workflow"
)

// eachRow reads a step with a task for each row of a sheet. The label, with its placeholders
// filled in, is each task's kind.
func eachRow(t testing.TB, sheet, label string) (*workflow.Workflow, error) {
	t.Helper()
	text := fmt.Sprintf(`tasks: {s: {each: {r: {csv: s.csv}}, kind: "<%s>"}}`, label)
	w, warnings, err := ReadWorkflow(folder(t, "w.yaml", text, "s.csv", sheet), Options{})
	if warnings != nil {
		t.Errorf("%q draws the warnings %q", sheet, warnings)
	}
	return w, err
}

const (
	illumina1 = `[Header],,,
Experiment Name,"run, 7",,
Description,5" plate,,
,,,
[Reads],,,
151,,,
[Settings],,,
Sample_ID,unused,,
[Data],,,
Sample_ID,Lane,index,
liver,1,ACGT,
liver,2,ACGT,
,,,
`
	illumina2 = `[Header]
FileFormatVersion,2

[BCLConvert_Settings]
OverrideCycles,Y151;I8

[BCLConvert_Data]
Sample_ID,Index
liver,ACGT
lung,TTGA

[Cloud_Settings]
GeneratedVersion,1
[Cloud_Data]
Sample_ID,Index
other,AAAA
`
)

func TestSheetsMeanWhatTheySay(t *testing.T) {
	for _, c := range []struct{ name, sheet, label, want string }{
		{"commas", "id\tk\na\t21,33\nb\t0,5\n", "{r.k}", "s[a]<21,33> s[b]<0,5>"},
		{"numbers", "id;k\n007;1.234,50\n1e3;1 000\n", "{r.k}", "s[007]<1.234,50> s[1e3]<1 000>"},
		{"total", "id,n,fq\na,1,x\nb,2,y\nTotal,3,z\n", "{r.n}", "s[a]<1> s[b]<2> s[Total]<3>"},
		{"total of nothing", "id,n\na,1\nb,2\nTotal,1\n", "{r.n}", "s[a]<1> s[b]<2> s[Total]<1>"},
		{"noted sections", "[Data],note\nid,k\na,1\n[Cloud_Data],note\nb,2\n", "{r.k}", "s[a]<1>"},
		{"spaces", "id,k\n\" a\",\" x \"\n b , y \n", "{r}|{r.k}", "s[a]< a| x > s[b]<b|y>"},
		{"quotes", "id,k\na,5\" \"x\"\nb,\"\"\"y\"\"\"\n", "{r.k}", `s[a]<5" "x"> s[b]<"y">`},
		{"title", "Run 3, again\n\nid;K\na;1,2\n", "{r.k}", "s[a]<1,2>"},
		{"title like a heading", "Dose\n\nid,dose\na,1\n", "{r.id}{r.dose}", "s[a]<a1>"},
		{"comma in a heading", "id\tsize (x,y,z)\na\t1\n", "{r}", "s[a]<a>"},
		{"one column", "id;;\na;;\nb|c;;\n", "{r.id}", "s[a]<a> s[b|c]<b|c>"},
		{"joined", "id,k\na,1\n\ufeffid,k\nid,2\n", "{r.k}", "s[a]<1> s[id]<2>"},
		{"lanes", "id,lane,fq\na,1,x\na,2,y\nb,1,z\n", "{r}{r.fq}", "s[a,1]<ax> s[a,2]<ay> s[b,1]<bz>"},
		{"three cells", "a,b,c,d\nx,,1,p\nx,,2,p\n", "{r.d}", "s[x,,1]<p> s[x,,2]<p>"},
		{"comments", "# my \"samples\nid,k\na,1\n#x,2\n  # it's \"off, or, not\nb,#3\n", "{r.k}", "s[a]<1> s[b]<#3>"},
		{"comment on the header", "# columns: id,k\nid,k\na,1\n", "{r.k}", "s[a]<1>"},
		{"comment above one column", "# my samples\nid\na\n", "{r}", "s[a]<a>"},
		{"numbered row skipped", "id,k\n1,a\n#2,b\n", "{r.k}", "s[1]<a>"},
		{"quoted #", "id,k\n\"#1\",a\n# 2,b\n", "{r}", "s[#1]<#1>"},
		{"# in a quoted cell", "id,k\na,\"x\n#y\"\n", "{r.k}", "s[a]<x\n#y>"},
		{"QIIME", "#SampleID\tsite\n#q2:types\tcategorical\na\tgut\n", "{r.SampleID}{r.site}", "s[a]<agut>"},
		{"QIIME, no column named", "#SampleID\tsite\na\tgut\n", "{r}", "s[a]<a>"},
		{"# in the header", "##made by x\n#id,k\na,1\n#id,k\nb,2\n", "{r.#id}", "s[a]<a> s[b]<b>"},
		{"Illumina 1", illumina1, "{r.sample_id}{r.index}", "s[liver,1]<liverACGT> s[liver,2]<liverACGT>"},
		{"Illumina 1, no column named", illumina1, "{r}", "s[liver,1]<liver> s[liver,2]<liver>"},
		{"Illumina 2", illumina2, "{r.Index}", "s[liver]<ACGT> s[lung]<TTGA>"},
		{"long sections", "[Reads]\n" + strings.Repeat("151\n", 200) + "[X_Data]\nid\na", "{r.id}", "s[a]<a>"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			w, err := eachRow(t, strings.ReplaceAll(c.sheet, "\n", ending), c.label)
			if err != nil {
				t.Errorf("%s: %v", c.name, err)
				continue
			}
			var got []string
			for _, task := range w.Tasks {
				got = append(got, task.ID+task.Kind)
			}
			equal(t, c.name, strings.Join(got, " "), c.want)
		}
	}
}

func TestASheetWithTwoReadingsIsRefused(t *testing.T) {
	for _, c := range []struct{ sheet, label, want string }{
		{"id,k\na,1\nb,1\na,1\n", "{r}", `s.csv:4: "a,1" is repeated from line 2 in every cell`},
		{"a,b\n\"x,y\",z\nx,\"y,z\"\nx,q\n", "{r}", `s.csv:3: this row and that on line 2 would both be named`},
		{"colour,k\nred,1\n#00ff00,2\n", "{r.k}", `s.csv:3: "#00ff00" could be a value or start a comment`},
		{"channel,k\n#news,1\n#sport,2\n", "{r.k}", `s.csv:2: "#news" could be a value`},
		{"id,k\nfirst,1\n#2,2\n", "{r.k}", `s.csv:3: "#2" could be a value`},
		{"id,k\n\"#x\",1\n#y,2\n", "{r.k}", `s.csv:3: "#y" could be a value`},
		{"id,k\na,1\n#N/A,2\n", "{r.k}", `s.csv:3: "#N/A" could be a value`},
		{"id,k\na,1\n\"# off, for now\",\n", "{r.k}", `s.csv:3: "# off, for now" could be a value or a comment`},
		{"#id,k\na,1\nb,2\n", "{r}", `s.csv:1: "#id" could be a comment or the header`},
		{"#id,control\na,control\nb,x\n", "{r.control}", `s.csv:1: "#id" could be a comment or the header`},
		{"a,1\nid,k\nz,2\n", "{r.k}", `s.csv:1: "a" could be a title or a row`},
		{"id,group\na,case\nb,control\nc,x\n", "{r.control}", `s.csv:2: "a" could be a title or a row`},
		{"Samples\nid\tk\na\t1\n", "{r}", `s.csv:1: "Samples" could be a title or the only heading`},
		{"name\nLee, A\nKim, B\n", "{r}", `s.csv:1: "name" could be a title or the only heading`},
		{"Samples, May\n\nid,k\na,1\n", "{r}", `s.csv:1: "Samples" could be a title or the header`},
		{"id;mass, kg\na;1,5\n", "{r}", `s.csv:1: the cells could be separated by "," or by ";"`},
		{"id,r1,r2\na,x,y\nid,R2,R1\nb,y,x\n", "{r.r1}", `s.csv:3: "id,R2,R1" looks like a header that differs`},
		{"name\nada\nname\n", "{r.name}", `s.csv:3: "name" could be a value or the header again`},
		{"id\tk\na\t\"\nb\t\"\n", "{r.k}", `s.csv:2: a cell is one " alone`},
		{"id;n;fq\na;0,5;x\nb;2;y\nTotal;2,5;\n", "{r.n}", `s.csv:4: "Total" could be a task or the total`},
		{"id,r1,r2\na,x\n", "{r.r1}", `s.csv:2: the row has 2 cells`},
		{"id,k\na,1\n[Settings],\nAdapter,ACGT\n", "{r.k}", `s.csv:3: [Settings] looks like the start of another`},
		{"[Header]\nid,k\na,1\n", "{r.k}", `s.csv:1: the file has sections, and none is [Data]`},
		{illumina1 + illumina1, "{r}", `s.csv:22: [Data] could be the table, and so could [Data] on line 9`},
		{illumina1 + "lung,1\n", "{r}", `s.csv:14: the row has 2 cells and the header on line 10 has 3`},
	} {
		_, err := eachRow(t, c.sheet, c.label)
		wantError(t, err, c.want)
	}
}

func TestAnyCellThatIsWrittenIsReadBack(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("x01,.;|\t#'\"é -")), 0, 6, -1).Filter(func(cell string) bool {
		return !strings.HasSuffix(cell, " ") && !strings.HasSuffix(cell, "\t") // the writer does not quote those
	})
	rapid.Check(t, func(rt *rapid.T) {
		var sheet strings.Builder
		writer := csv.NewWriter(&sheet)
		writer.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(rt, "separator")
		records := [][]string{{"id", "p", "q"}}
		var want, got []string
		for i := range rapid.IntRange(1, 5).Draw(rt, "rows") {
			p, q := cell.Draw(rt, "p"), cell.Draw(rt, "q")
			records = append(records, []string{fmt.Sprint(i), p, q})
			want = append(want, "<"+p+"/"+q+">")
		}
		if err := writer.WriteAll(records); err != nil {
			rt.Fatal(err)
		}
		w, err := eachRow(t, sheet.String(), "{r.p}/{r.q}")
		if err != nil {
			rt.Fatalf("%q: %v", sheet.String(), err)
		}
		for _, task := range w.Tasks {
			got = append(got, task.Kind)
		}
		if !slices.Equal(got, want) {
			rt.Fatalf("%q gave %q, want %q", sheet.String(), got, want)
		}
	})
}

const mates = "id,r1,r2,out2,script,wait\npaired,a,b,o2,fix.sh,\nsingle,c,,,,s[paired]\n"

func TestAnEntryThatIsOneEmptyCellIsLeftOut(t *testing.T) {
	w := read(t, `tasks:
  s:
    each: {r: {csv: s.csv}}
    inputs: {first: "{r.r1}", second: "{r.r2}"}
    outputs: ["{r.id}{r.r2}.out", "{r.out2}"]
    tools: "{r.script}"
    after: "{r.wait}"
    run: trim {inputs} -2 "{inputs.second}" {r.r2} {outputs}
`, "s.csv", mates)
	paired, single := w.Tasks[0], w.Tasks[1]
	equal(t, "paired", paired.Command.Script, `trim a b -2 "b" b pairedb.out o2`)
	equal(t, "single", single.Command.Script, `trim c -2 "" '' single.out`)
	equal(t, "inputs", single.Inputs, []string{"c"})
	equal(t, "tools", [][]string{paired.Command.Tools, single.Command.Tools}, [][]string{{"fix.sh"}, nil})
	equal(t, "after", [][]string{paired.After, single.After}, [][]string{nil, {"s[paired]"}})
}

func TestAnEmptyCellNeverNamesSomethingElse(t *testing.T) {
	for keys, want := range map[string]string{
		`inputs: "reads/{r.r2}"`:                           `{r.r2} is empty (in task s[single]), so "reads/{r.r2}"`,
		`inputs: "{r.r2}/etc"`:                             "would name another file",
		`outputs: "out/{r.r2}"`:                            "would name another file",
		`where: "{r.r2}"`:                                  "name a site",
		`inputs: {m: "{r.r2}"}, outputs: "{inputs.m}.out"`: "{inputs.m} holds no file (in task s[single])",
	} {
		text := "tasks: {s: {each: {r: {csv: s.csv}}, run: x, " + keys + "}}"
		_, _, err := ReadWorkflow(folder(t, "w.yaml", text, "s.csv", mates), Options{})
		wantError(t, err, want)
	}
}

func TestAColumnMayMixUnits(t *testing.T) {
	const sheet = "name,runtime,memory\na,90s,500M\nb,2h,2 GB\nc,5,4g\n"
	const step = `tasks: {a: {each: {r: {csv: s.csv}}, runtime: "{r.runtime}", memory: "{r.memory}"}}`
	for _, name := range []string{"w.yaml", "s.csv"} {
		dir := filepath.Dir(folder(t, "w.yaml", step, "s.csv", sheet+"d,1,4000\n"))
		w, warnings, err := ReadWorkflow(filepath.Join(dir, name), Options{})
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], `"4000" has no unit`) {
			t.Fatalf("%s: error %v, warnings %q", name, err, warnings)
		}
		var got []float64
		for _, task := range w.Tasks {
			got = append(got, *task.Runtime, task.Memory)
		}
		equal(t, name, got, []float64{90, 500 << 20, 7200, 2e9, 5, 4 << 30, 1, 4000})
	}
	read(t, step, "s.csv", sheet)
}
