package format

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/workflow"
)

// eachIndexed visits the files of a public set, with a way to read their rows in its index.
func eachIndexed(t *testing.T, set, index string, least int, visit func(path string, cell func(column string) string)) {
	t.Helper()
	index = testenv.Shared(t, "data", set, index)
	text, err := os.ReadFile(index)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil || len(rows) <= least {
		t.Fatalf("%s: %d rows, %v", index, len(rows), err)
	}
	for _, row := range rows[1:] {
		path := filepath.Join(filepath.Dir(index), row[0])
		if _, err := os.Stat(path); err != nil {
			path += ".gz"
		}
		visit(path, func(column string) string {
			if i := slices.Index(rows[0], column); i >= 0 {
				return row[i]
			}
			return ""
		})
	}
}

func readGraph(t *testing.T, path string) (*workflow.Graph, []string, error) {
	t.Helper()
	w, warnings, err := ReadWorkflow(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	g, err := w.Graph()
	return g, warnings, err
}

func TestPublishedTraces(t *testing.T) {
	for set, least := range map[string]int{"wfinstances": 30, "wfinstances-old": 10, "dax": 21} {
		eachIndexed(t, set, "INDEX.csv", least, func(path string, cell func(string) string) {
			g, warnings, err := readGraph(t, path)
			if strings.Contains(cell("oddities"), "cycle") {
				wantError(t, err, "through a cycle", "-> ")
				return
			} else if err != nil || set != "dax" && warnings != nil {
				t.Fatal(path, err, warnings)
			}
			work, edges := 0.0, 0
			for task := range int32(len(g.Workflow.Tasks)) {
				work += g.Workflow.Tasks[task].BaseRuntime()
				edges += len(g.Parents(task))
			}
			want, _ := strconv.ParseFloat(cell("sum_runtime_s"), 64)
			if strings.Contains(cell("oddities"), "rt_neg=57") { // the index sums them as they are
				want -= negativeRuntimes(t, path)
				wantError(t, errorOf(warnings),
					"negative runtime counts as 0 (57 cases", "negative size counts as 0 (209 cases")
			}
			tasks := cell("tasks") + cell("jobs")
			if strconv.Itoa(len(g.Workflow.Tasks)) != tasks || math.Abs(work-want) > 0.006 {
				t.Errorf("%s: %d tasks and %v s of work, want %s and %v",
					path, len(g.Workflow.Tasks), work, tasks, want)
			}
			declared := cell("edges")
			allUndeclared := declared == "0" && strings.Contains(cell("oddities"), "not_declared="+strconv.Itoa(edges))
			if strconv.Itoa(edges) != declared && !allUndeclared {
				t.Errorf("%s: %d edges, want %s", path, edges, declared)
			}
			requireRoundTrips(t, g)
		})
	}
}

type errorOf []string

func (e errorOf) Error() string { return strings.Join(e, "\n") }

func negativeRuntimes(t *testing.T, path string) (sum float64) {
	text, err := textfile.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, rest := range strings.Split(text, ` runtime="-`)[1:] {
		value, _ := strconv.ParseFloat(rest[:strings.IndexByte(rest, '"')], 64)
		sum -= value
	}
	return sum
}

func TestOneRunInFiveVersionsIsOneProblem(t *testing.T) {
	const run = "montage-chameleon-2mass-005d-001.json"
	newest, _, _ := readGraph(t, testenv.Shared(t, "data", "wfinstances", run))
	for _, version := range []string{"1.0", "1.2", "1.3", "1.4"} {
		g, _, _ := readGraph(t, testenv.Shared(t, "data", "wfinstances-old", "schema"+version+"-"+run))
		equal(t, version, problemOf(g), problemOf(newest))
	}
}

func TestPublishedBenchmarks(t *testing.T) {
	eachIndexed(t, "hcsp", "bounds.csv", 20, func(path string, cell func(string) string) {
		if _, err := os.Stat(path); err == nil {
			g, _, _ := readGraph(t, path)
			got := []string{strconv.Itoa(len(g.Workflow.Tasks)), strconv.Itoa(g.Workflow.Machines)}
			equal(t, path, got, []string{cell("tasks"), cell("machines")})
		}
	})
	for name, tasks := range map[string]int{
		"gocj/GoCJ_Dataset_100.txt":                                     100,
		"gocj/GoCJ_Dataset_1000.txt":                                    1000,
		"stg/sample-50-rand0000.stg":                                    50,
		"stg/sample-100-rand0000.stg":                                   100,
		"sinnen/dot/2p_Stencil_Nodes_21_CCR_1.98_WeightType_Random.dot": 21,
		"hcsp/512x16/u_c_hihi.0":                                        512,
		"pegasus5/process.yml":                                          1,
		"pegasus5/parser-workflow.yml":                                  4,
		"pegasus5/etc-workflow.yml":                                     4,
		"pegasus5/inner-diamond.yml":                                    4,
		"pegasus5/condor-request.yml":                                   4,
	} {
		g, _, err := readGraph(t, testenv.Shared(t, "data", name))
		if err != nil || len(g.Workflow.Tasks) != tasks {
			t.Fatalf("%s: %v", name, err)
		}
		requireRoundTrips(t, g)
	}
	_, _, err := ReadWorkflow(testenv.Shared(t, "data", "pegasus5", "hierarchical.yml"), Options{})
	wantError(t, err, `"diamond_subworkflow" is a sub-workflow`)
}
