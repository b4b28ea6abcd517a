package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/browser"
)

func requireTexts(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func lastRecord(t *testing.T, dir string) (record timeline.Record) {
	t.Helper()
	text, err := command(t, dir, program(), "report", "--json").Output()
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		t.Fatalf("report --json: %v\n%s", err, text)
	}
	return record
}

const failingWorkflow = `params: {depth: 3, genome: hg38}
tasks:
  fine: {outputs: a, run: "echo {params.depth} {params.genome} > a"}
  broken:
    inputs: a
    outputs: b
    run: |
      printf 'loading\r\033[31mError:\033[0m %s\n' '` + markup + `' >&2
      exit 3
  child: {inputs: b, outputs: c, run: cp b c}
  grandchild: {inputs: c, outputs: d, run: cp c d}
  aside: {inputs: a, outputs: e, run: "while [ -e {params.depth}.hold ]; do sleep 0.05; done; cp a e"}
`

// requireFailureShown holds the page and the JSON of a run of failingWorkflow to telling of its failure.
func requireFailureShown(t *testing.T, tab *browser.Tab, dir string) {
	t.Helper()
	requireTexts(t, tab.Text("#answer"), "Task “broken” failed on ", "exit status 3",
		"Because of it, 2 tasks did not run")
	requireTexts(t, tab.Text("section"), "What went wrong", "child", "grandchild")
	if output := tab.Text("section pre"); output != "Error: "+markup {
		t.Errorf("its last lines are shown as %q", output)
	}
	tab.Focus("[aria-label^='The graph']")
	drawn := map[string]string{}
	for range 5 {
		tab.Type("n")
		name, fate, _ := strings.Cut(tab.Text("#tip"), "\n")
		drawn[name] = fate
	}
	requireTexts(t, drawn["broken"], "failed")
	requireTexts(t, drawn["grandchild"], "not run")
	if complaints := tab.Complaints(); complaints != nil {
		t.Errorf("the page complains: %q", complaints)
	}

	record := lastRecord(t, dir)
	failures := record.Failures
	if len(failures) != 1 || failures[0].Task != "broken" || !reflect.DeepEqual(failures[0].Exit, new(3)) {
		t.Fatalf("the failures are %+v", failures)
	}
	requireTexts(t, strings.Join(failures[0].LastLines, "\n"), markup)
	for _, id := range []string{"child", "grandchild"} {
		if !slices.Contains(record.Unfinished, timeline.Unfinished{ID: id, Because: "broken"}) {
			t.Errorf("%s is not among %+v", id, record.Unfinished)
		}
	}
}

func TestAReportOpensWithWhatFailed(t *testing.T) {
	tab := browser.Start(t)
	dir := t.TempDir()
	write(t, dir, "workflow.yaml", failingWorkflow)
	said, err := command(t, dir, program(), "run", "-k", "--set", "depth=5", "--html", "run.html").CombinedOutput()
	if err == nil {
		t.Fatalf("the run succeeded:\n%s", said)
	}
	tab.Open(filepath.Join(dir, "run.html"))
	requireTexts(t, tab.Text("#answer"), "The run failed, with 2 of 5 tasks finished.")
	requireFailureShown(t, tab, dir)
	want := browser.Table{
		{"name", "value", "from"},
		{"depth", "5", "--set or --params"},
		{"genome", "hg38", "the workflow"},
	}
	if params := tab.TableWith("value"); !reflect.DeepEqual(params, want) {
		t.Errorf("the parameters are %q", params)
	}
	tryBothSchemes(t, tab, "failed")
	tryNarrow(t, tab, "failed")
}

func TestAReportOfAKilledRunSaysHowFarItGot(t *testing.T) {
	tab := browser.Start(t)
	dir := t.TempDir()
	write(t, dir, "workflow.yaml", failingWorkflow)
	write(t, dir, "platform.yaml", "sites: {laptop: {kind: device, cores: 2}}")
	hold := filepath.Join(t.TempDir(), "3")
	write(t, filepath.Dir(hold), "3.hold", "")
	running := command(t, dir, program(), "run", "-k", "--set", "depth="+hold)
	if err := running.Start(); err != nil {
		t.Fatal(err)
	}
	sitetest.Eventually(t, "the failure, beside a task that is running", func() bool {
		text, _ := command(t, dir, program(), "report", "--json").Output()
		return strings.Contains(string(text), `"failures"`) && strings.Contains(string(text), `"state":"running"`)
	})
	_ = running.Process.Kill()
	_ = running.Wait()
	if err := os.Remove(hold + ".hold"); err != nil {
		t.Fatal(err)
	}
	if said, err := command(t, dir, program(), "report").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	tab.Open(filepath.Join(dir, "report.html"))
	requireTexts(t, tab.Text("#answer"), "The run was killed, with 1 of 5 tasks finished.")
	requireFailureShown(t, tab, dir)
	states := tab.TableWith("state").Column("state")
	slices.Sort(states)
	if !slices.Equal(states, []string{"done", "failed", "not run", "not run", "stopped"}) {
		t.Errorf("the tasks are %q", states)
	}
	tryBothSchemes(t, tab, "killed")
	tryNarrow(t, tab, "killed")
}

func TestACommandFromAMenusPageRunsItsPlan(t *testing.T) {
	tab := browser.Start(t)
	dir := t.TempDir()
	write(t, dir, "it's mine.yaml", `params: {word: plain}
tasks:
  say: {each: {i: [1, 2, 3, 4]}, runtime: 100, outputs: "{i}.txt", run: "echo {params.word} > {outputs}"}
  other: {outputs: other.txt, run: "touch other.txt"}
`)
	write(t, dir, "sites.yaml", threeTiers("local: true"))
	const word = `$(touch oops) "a"`
	menu := command(t, dir, program(), "tradeoffs", "it's mine.yaml", "say", "-p", "sites.yaml", "--set", "word="+word,
		"--where", "say=laptop,server", "--no-history", "--start-vms", "--deadline", "1h", "--html", "menu.html")
	if said, err := menu.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	tab.Open(filepath.Join(dir, "menu.html"))
	requireTexts(t, tab.Text("#answer"), "within a deadline of 1 h")
	lines := tab.TableWith("to run it").Column("to run it")
	shell := command(t, dir, "bash", "-c", `PATH=$0:$PATH; `+lines[len(lines)-1], binDir)
	if said, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", lines[len(lines)-1], err, said)
	}
	_, err := os.Stat(filepath.Join(dir, "other.txt"))
	if said := string(read(t, dir, "4.txt")); said != word+"\n" || err == nil {
		t.Errorf("%s wrote %q, or ran a task that is no target", lines[len(lines)-1], said)
	}
}
