package format

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/format/history"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/schedule"
)

// refusesCheaply requires an error, and that little was allocated beyond the text itself. Building
// what any of these files describe would take gigabytes.
func refusesCheaply(t *testing.T, want string, read func() error) {
	t.Helper()
	const most = 400 << 20
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantError(t, read(), want)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > most {
		t.Errorf("the refusal allocated %d MiB", allocated>>20)
	}
}

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestInputPastALimitIsRefusedBeforeItIsBuilt(t *testing.T) {
	const (
		over    = limit.Tasks + 1
		tasks   = "more than 5000000 tasks"
		entries = "more than 5000000 entries"
		names   = "pass 1 GiB"
		half    = "each: {i: {range: [1, 2400000]}}"
	)
	product := "{" + numbered(6000, "a%d ") + "} -> {" + numbered(6000, "b%d ") + "}\n"
	// A file is its start, a part that is repeated, and its end.
	for _, c := range []struct {
		name, start, part string
		times             int
		end, want         string
	}{
		{"GoCJ", "", "1\n", over, "", tasks},
		{"STG", "5000001\n0 0 0\n", "", 0, "", tasks},
		{"STG edges", "1\n0 0 0\n1 1 50000000", " 0", limit.Numbers, "", "more than 50000000 values"},
		{"ETC tasks", "", "1 1\n", over, "", tasks},
		{"ETC machines", "", "1 ", over, "", "the limit is 1024"},
		{"DOT products", "digraph {", product, 2, "}", "more than 50000000 edges"},
		{"DOT edges", "digraph {a", "->a", limit.Edges + 1, "}", "more than 50000000 edges"},
		{"DOT depth", "digraph {", "{", over, "", "nested more than 100"},
		{"list of commands", "", "echo a\n", over, "", tasks},
		{"DAX", "<adag>", "<job/>", over, "</adag>", tasks},
		{"CSV", "name,runtime\n", "a,1\n", over, "", "more than 5000000 rows"},
		{"CSV on one line", "name,runtime\n", "a,", over, "", "more than a million cells"},
		{"JSON", `{"tasks": {`, `"":0,`, over, `"":0}}`, tasks},
		{"WfFormat", `{"workflow": {"specification": {"tasks": [`, "{},", over, "{}]}}}", tasks},
		{"YAML", "tasks:\n", " a:\n", over, "", entries},
		{"YAML in brackets", "tasks: {", "a,", over, "}", entries},
		{"YAML depth", "tasks: ", "[", 20_000, "", "nested more than 100"},
		{"Pegasus", "pegasus: '5.0'\njobs:\n", "- a\n", over, "", entries},
		{"steps together", "tasks:\n", numbered(3, " s%d: {"+half+"}\n"), 1, "", tasks},
		{"each from", "tasks: {a: {" + half + ", outputs: ['a{i}', 'b{i}']}, b: {each: {f: {from: a}}}}",
			"", 0, "", tasks},
		{"commands", "tasks: {a: {" + half + ", run: ", "x", 500, "}}", names},
		{"gather", "tasks: {a: {" + half + ", outputs: 'a{i}'}, b: {" + half + ", inputs: {from: a}}}",
			"", 0, "", names},
		{"after", "tasks: {a: {" + half + "}, b: {" + half + ", after: a}}", "", 0, "", names},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := folder(t, "input", c.start+strings.Repeat(c.part, c.times)+c.end)
			refusesCheaply(t, c.want, workflowReader(path))
		})
	}
}

func workflowReader(path string) func() error {
	return func() error {
		_, _, err := ReadWorkflow(path, Options{})
		return err
	}
}

func TestSheetsCountTowardsTheLimits(t *testing.T) {
	rows := "id,k\n" + numbered(1000, "%d,"+strings.Repeat("x", 300)+"\n")
	const each = "each: {r: {csv: s.csv}, i: {range: [1, 4000]}}"
	for text, want := range map[string]string{
		"tasks: {a: {" + each + "}, b: {" + each + "}}": "more than 5000000 tasks",
		"tasks: {a: {" + each + ", run: 'echo {r.k}'}}": "pass 1 GiB",
	} {
		refusesCheaply(t, want, workflowReader(folder(t, "w.yaml", text, "s.csv", rows)))
	}
}

func TestOtherFilesKeepToTheLimits(t *testing.T) {
	platform := folder(t, "p.yaml", "sites:\n"+numbered(limit.Sites+1, " v%d: {kind: vm}\n"))
	refusesCheaply(t, "p.yaml:2: sites: there are 2049 sites", func() error {
		_, err := ReadPlatform(platform)
		return err
	})
	plan := folder(t, "plan.json", `{"tasks": [`+strings.Repeat("{},", limit.Tasks)+"{}]}")
	refusesCheaply(t, "more than 5000000 tasks", func() error {
		_, err := schedule.ReadPlan(plan)
		return err
	})
	past := folder(t, "past.csv", "kind,runtime\n"+strings.Repeat("a,1\n", limit.Rows+1))
	refusesCheaply(t, "more than 5000000 rows", func() error {
		_, _, err := history.Read(past)
		return err
	})
}
