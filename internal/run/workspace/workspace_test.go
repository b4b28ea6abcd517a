package workspace_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/learn/estimate"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

const chain = `
tasks:
  first: {inputs: in, outputs: work/mid, run: "cat in in > {outputs}"}
  second: {inputs: work/mid, outputs: out, run: "cat work/mid in-b > out", tools: in-b}
`

// folder is a real folder with a workflow, on a platform that has only the device.
type folder struct {
	t        *testing.T
	dir      string
	platform *platform.Platform
}

func newFolder(t *testing.T, workflowText string) *folder {
	device := platform.NewSite("laptop", platform.Device)
	f := &folder{t: t, dir: t.TempDir(), platform: &platform.Platform{Sites: []platform.Site{device}}}
	f.write("workflow.yaml", workflowText)
	f.write("in", "name\nada\n")
	f.write("in-b", "b")
	return f
}

func finishedChain(t *testing.T) *folder {
	f := newFolder(t, chain)
	f.run()
	return f
}

func (f *folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, text string) {
	f.t.Helper()
	f.check(os.WriteFile(f.path(name), []byte(text), 0o600))
}

func (f *folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

func (f *folder) graph() *workflow.Graph {
	f.t.Helper()
	w, _, err := format.ReadWorkflow(f.path("workflow.yaml"), format.Options{})
	f.check(err)
	g, err := estimate.Filled(w, f.platform)
	f.check(err)
	return g
}

func (f *folder) run() {
	f.t.Helper()
	project := &tierwise.Project{Graph: f.graph(), Platform: f.platform}
	_, err := project.Run(f.t.Context(), tierwise.RunOptions{PlanOptions: tierwise.PlanOptions{Solver: "heft"}})
	f.check(err)
}

func (f *folder) find(finder workspace.Finder, opts workspace.Options) (*workspace.Work, error) {
	f.t.Helper()
	return finder(f.t.Context(), f.graph(), f.platform, opts)
}

func (f *folder) preview(opts workspace.Options) *workspace.Work {
	f.t.Helper()
	work, err := f.find(workspace.Preview, opts)
	f.check(err)
	return work
}

func (f *folder) clean(opts workspace.CleanOptions) *workspace.Cleaned {
	f.t.Helper()
	done, err := workspace.Clean(f.t.Context(), f.dir, "workflow.yaml", f.platform, opts)
	f.check(err)
	return done
}

func wantReasons(t *testing.T, work *workspace.Work, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, reason := range work.Resume.Reasons {
		got[reason.ID] = reason.Why
	}
	if !maps.Equal(got, want) || (work.Rest == nil) != (want == nil) {
		t.Errorf("the tasks left are %q, want %q", got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func wantNames(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s are %q, want %q", what, got, want)
	}
}

func TestAPreviewLeavesANewFolderAsItIs(t *testing.T) {
	f := newFolder(t, chain)
	work := f.preview(workspace.Options{})
	if len(work.Rest.Workflow.Tasks) != 2 || work.Resume != nil {
		t.Errorf("%d tasks are left, resuming from %+v", len(work.Rest.Workflow.Tasks), work.Resume)
	}
	if f.has(workflow.ReservedFolder) {
		t.Error("a state folder was made")
	}
	if _, err := workspace.ReadHistory(f.dir); !errors.Is(err, state.ErrNone) {
		t.Errorf("reading the history gave %v", err)
	}
}

func TestWhatIsLeftAfterARun(t *testing.T) {
	f := finishedChain(t)
	wantReasons(t, f.preview(workspace.Options{}), nil)
	wantReasons(t, f.preview(workspace.Options{Force: []string{"second"}}), map[string]string{"second": "it is forced"})

	whole, err := f.find(workspace.Study, workspace.Options{})
	f.check(err)
	if len(whole.Rest.Workflow.Tasks) != 2 {
		t.Errorf("a study has %d tasks", len(whole.Rest.Workflow.Tasks))
	}

	f.write("in", "other")
	want := map[string]string{"first": "its input in changed", "second": "it follows first"}
	wantReasons(t, f.preview(workspace.Options{}), want)
}

func TestAnEditedOrMissingResultIsMadeAgain(t *testing.T) {
	f := finishedChain(t)
	f.write("out", "mine")
	want := map[string]string{"second": "its output out was changed by something else"}
	wantReasons(t, f.preview(workspace.Options{}), want)
	f.run()
	wantReasons(t, f.preview(workspace.Options{}), nil)

	f.check(os.Remove(f.path("out")))
	wantReasons(t, f.preview(workspace.Options{}), map[string]string{"second": "its output out is gone"})
}

func TestTheTasksOfARemovedListingAreForeseen(t *testing.T) {
	f := newFolder(t, `
tasks:
  list: {inputs: in, outputs: names.csv, run: cp in names.csv}
  greet: {each: {row: {csv: names.csv}}, outputs: "{row.name}.txt", run: "echo hello > {outputs}"}
`)
	wantNames(t, "the pending steps", f.preview(workspace.Options{}).Graph.Workflow.Pending, "greet")
	f.run()
	wantReasons(t, f.preview(workspace.Options{}), nil)

	f.check(os.Remove(f.path("names.csv")))
	if _, found := f.preview(workspace.Options{}).Graph.Task("greet[ada]"); !found {
		t.Error("the graph lacks the task that the listing gave last time")
	}
}

func TestAClaimKeepsOutRunsAndCleaningButNotReaders(t *testing.T) {
	f := finishedChain(t)
	claimed, err := f.find(workspace.Claim, workspace.Options{})
	f.check(err)
	_, err = f.find(workspace.Claim, workspace.Options{})
	wantError(t, err, "another tierwise")
	_, err = workspace.Clean(t.Context(), f.dir, "", f.platform, workspace.CleanOptions{Outputs: true})
	wantError(t, err, "another tierwise")
	wantReasons(t, f.preview(workspace.Options{}), nil)

	f.check(claimed.Close())
	f.run()
}

func TestAClaimThatFailsFreesTheFolder(t *testing.T) {
	f := newFolder(t, chain)
	_, err := f.find(workspace.Claim, workspace.Options{Force: []string{"third"}})
	wantError(t, err, `no step or task "third"`)
	claimed, err := f.find(workspace.Claim, workspace.Options{})
	f.check(err)
	f.check(claimed.Close())
}

func TestCleanRemovesOnlyWhatItIsAskedTo(t *testing.T) {
	f := finishedChain(t)
	f.clean(workspace.CleanOptions{})
	wantReasons(t, f.preview(workspace.Options{}), nil)

	done := f.clean(workspace.CleanOptions{Outputs: true})
	wantNames(t, "the outputs removed", done.Outputs, "out", "work/mid")
	if f.has("out") || f.has("work") || !f.has("in") || !f.has(workflow.ReservedFolder) {
		t.Error("the folder should have lost just the outputs, and the folder that held one")
	}

	done = f.clean(workspace.CleanOptions{State: true})
	if !done.State || f.has(workflow.ReservedFolder) {
		t.Error("the state is still there")
	}
}

func TestCleanKeepsOutputsThatAreEditedOrHaveBecomeInputs(t *testing.T) {
	f := finishedChain(t)
	f.write("out", "mine")
	f.write("workflow.yaml", "tasks:\n  second: {inputs: work/mid, outputs: out, run: cp work/mid out}\n")
	done := f.clean(workspace.CleanOptions{Outputs: true})
	wantNames(t, "the outputs removed", done.Outputs)
	wantNames(t, "the outputs kept", done.Kept, "out")
	wantNames(t, "the inputs", done.Inputs, "work/mid")
	if !f.has("out") || !f.has("work/mid") {
		t.Error("one of them was removed")
	}
}

func TestCleanKeepsTheStateWhileASiteCannotBeFreed(t *testing.T) {
	f := finishedChain(t)
	s, err := state.Open(workspace.StateDir(f.dir))
	f.check(err)
	journal, err := s.StartRun("workflow.yaml", "", state.Progress{}, nil)
	f.check(err)
	f.check(errors.Join(journal.Use("server"), journal.Close(), s.Close()))

	done := f.clean(workspace.CleanOptions{State: true})
	last := done.Sites[len(done.Sites)-1]
	if last.Site != "server" || !strings.Contains(last.Error, "no such site") {
		t.Errorf("the sites are %+v", done.Sites)
	}
	if done.State || !f.has(workflow.ReservedFolder) {
		t.Error("the state was removed")
	}
}
