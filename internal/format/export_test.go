package format

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/workflow"
)

// problemOf spells out all that planning sees of a graph.
func problemOf(g *workflow.Graph) []string {
	lines := []string{fmt.Sprint("machines ", g.Workflow.Machines)}
	for task := range int32(len(g.Workflow.Tasks)) {
		t := &g.Workflow.Tasks[task]
		lines = append(lines, fmt.Sprintf("%q %q %v %v %v %v %q %q %v", t.ID, t.KindName(), t.BaseRuntime(),
			t.RuntimeOn, t.MaxCores(), t.Memory, t.Where, t.SameSiteAs, t.Private)+
			fmt.Sprint(t.Resources, g.Inputs(task), g.Outputs(task), slices.Sorted(slices.Values(g.Parents(task)))))
	}
	for _, f := range g.Files {
		lines = append(lines, fmt.Sprintf("%q %v %q %v %v", f.Name, f.Size, f.At, f.Result, f.Private)+
			fmt.Sprintf(" %q %v", f.Deliver, f.Temp))
	}
	return lines
}

var exports = map[string]func(io.Writer, *workflow.Graph) error{
	"json":     func(w io.Writer, g *workflow.Graph) error { return WriteWorkflow(w, g.Workflow) },
	"wfformat": WriteWfFormat,
	"dot":      WriteDOT,
}

func exported(t testing.TB, format string, g *workflow.Graph) string {
	var text strings.Builder
	if err := exports[format](&text, g); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func requireRoundTrips(t testing.TB, g *workflow.Graph) {
	t.Helper()
	for format := range exports {
		file := newFile("export", g.Workflow.Dir, exported(t, format, g))
		file.names.Remote = g.Workflow.Remote
		w, warnings, err := file.read("")
		if err != nil {
			t.Fatalf("%s as %s: %v", g.Workflow.Path, format, err)
		}
		back, err := w.Graph()
		if err != nil {
			t.Fatalf("%s as %s: %v", g.Workflow.Path, format, err)
		}
		got, want := problemOf(back), problemOf(g)
		for i := range max(len(got), len(want)) {
			if i == min(len(got), len(want)) || got[i] != want[i] {
				t.Fatalf("%s as %s, with %q:\n got %q\nwant %q", g.Workflow.Path, format, warnings,
					got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
			}
		}
	}
}

// awkward is a random problem with names that each format must escape.
func awkward(t *testing.T, seed uint64) *workflow.Graph {
	w, p := random.Problem(seed, 12)
	if seed%3 == 0 {
		random.AddResources(seed, w, p)
	}
	suffix := []string{"", `[a b/"é"#41%.fits]`, "\\", "\n}\n", "-> node"}[seed%5]
	rename := func(names []string) {
		for i := range names {
			names[i] += suffix
		}
	}
	for i := range w.Tasks {
		task := &w.Tasks[i]
		task.Inputs, task.Outputs = slices.Clone(task.Inputs), slices.Clone(task.Outputs)
		task.ID += suffix
		if task.SameSiteAs != "" {
			task.SameSiteAs += suffix
		}
		rename(task.Inputs)
		rename(task.Outputs)
		rename(task.After)
	}
	for i := range w.Files {
		w.Files[i].Name += suffix
	}
	rename(w.Results)
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestExportsReadBackAsTheSameProblem(t *testing.T) {
	for seed := range uint64(300) {
		requireRoundTrips(t, awkward(t, seed))
	}
}

func TestAnEditedGraphGoesByItsWeights(t *testing.T) {
	g, _ := read(t, "tasks: {a: {runtime: 3, cores: 4}}").Graph()
	for edit, want := range map[[2]string]float64{
		{"[Weight=3,", "[ Weight = 3 ,"}:      12,
		{"Weight=3", "Weight=5"}:              5,
		{`"cores"`, `"run": "true", "cores"`}: 3,
	} {
		w, warnings, err := newFile("g", "", strings.Replace(exported(t, "dot", g), edit[0], edit[1], 1)).read("")
		if err != nil {
			t.Fatalf("%q: %v", edit, err)
		}
		if w.Tasks[0].BaseRuntime()*w.Tasks[0].MaxCores() != want || (want == 12) != (warnings == nil) {
			t.Errorf("%q: %+v, %q", edit, w.Tasks, warnings)
		}
	}
}

// validator returns a check of JSON or YAML against the schema in a file.
func validator(t *testing.T, path string) func(text string) error {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// WfFormat's schema names no draft.
	text = bytes.Replace(text, []byte("json-schema.org/schema#"), []byte("json-schema.org/draft-07/schema#"), 1)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	var schema *jsonschema.Schema
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err == nil {
		err = compiler.AddResource("schema.json", doc)
		if err == nil {
			schema, err = compiler.Compile("schema.json")
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			err = yaml.Unmarshal([]byte(text), &value)
		}
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestWfFormatPassesItsSchema(t *testing.T) {
	validate := validator(t, testenv.Shared(t, "data", "wfformat", "schema-v1.5.json"))
	for seed := range uint64(100) {
		if err := validate(exported(t, "wfformat", awkward(t, seed))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOurSchemasAgreeWithTheReaders(t *testing.T) {
	for name, c := range map[string]struct {
		good []string
		bad  string
	}{
		"workflow": {[]string{thumbnails, exported(t, "json", awkward(t, 1))}, "tasks: {a: {zzzzzz: 1}}"},
		"platform": {[]string{office}, "sites: {a: {kind: vm, zzzzzz: 1}}"},
	} {
		path := filepath.Join("..", "..", "schemas", name+".schema.json")
		validate := validator(t, path)
		examples, _ := filepath.Glob(filepath.Join("..", "..", "examples", "*", name+".yaml"))
		for _, example := range examples {
			text, _ := os.ReadFile(example)
			c.good = append(c.good, string(text))
		}
		for _, text := range c.good {
			if err := validate(text); err != nil {
				t.Errorf("%.60q: %v", text, err)
			}
		}
		if validate(c.bad) == nil {
			t.Errorf("%s passes", c.bad)
		}
	}
}
