package ledger_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
)

// project is a real folder with a workflow, whose state is kept in memory. No command is run in it: a
// test says what each task writes.
type project struct {
	t        *testing.T
	dir      string
	platform *platform.Platform
	known    *state.Known
	opts     ledger.Options
}

func newProject(t *testing.T, workflowText string) *project {
	p := &project{t: t, dir: t.TempDir(), known: state.NothingKnown()}
	p.platform = &platform.Platform{Sites: []platform.Site{
		platform.NewSite("laptop", platform.Device),
		platform.NewSite("server", platform.VM),
		platform.NewSite("burst", platform.Function),
		platform.NewSite("bucket", platform.Store),
	}}
	p.write("workflow.yaml", workflowText)
	return p
}

func (p *project) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.t.Helper()
	p.check(os.WriteFile(p.path(name), []byte(text), 0o600))
}

func (p *project) remove(name string) {
	p.t.Helper()
	p.check(os.Remove(p.path(name)))
}

func (p *project) observe(name string) store.Observation {
	p.t.Helper()
	seen, err := store.Identify(p.t.Context(), p.path(name), store.Observation{})
	p.check(err)
	return seen
}

// assess returns the ledger that a new run would start from.
func (p *project) assess() *ledger.Ledger {
	p.t.Helper()
	w, _, err := format.ReadWorkflow(p.path("workflow.yaml"), format.Options{})
	p.check(err)
	g, err := w.Graph()
	p.check(err)
	l := ledger.New(g, p.platform, p.known, p.opts)
	disk := ledger.Disk{
		Identify: store.Identify, IdentifyOutput: store.IdentifyOutput,
		Stored: func(store.Ref) bool { return false },
	}
	p.check(l.Folder.Survey(p.t.Context(), disk))
	l.Assessor.Assess()
	return l
}

func (p *project) index(l *ledger.Ledger, id string) int32 {
	p.t.Helper()
	task, found := l.Graph.Task(id)
	if !found {
		p.t.Fatalf("the graph has no task %s", id)
	}
	return task
}

func (p *project) file(l *ledger.Ledger, name string) *ledger.File {
	p.t.Helper()
	file, found := l.Graph.File(name)
	if !found {
		p.t.Fatalf("the graph has no file %s", name)
	}
	return l.Files.All[file]
}

func (p *project) saw(l *ledger.Ledger, f *ledger.File, written bool) {
	p.t.Helper()
	l.Folder.Saw(f, p.observe(f.Name), written)
	p.known.Files[f.Name] = f.Seen
}

// begin reads what a task needs of the user's files, and returns an attempt at it.
func (p *project) begin(l *ledger.Ledger, id, site string) *state.Attempt {
	p.t.Helper()
	task := p.index(l, id)
	for _, f := range l.Files.Reads(task) {
		if f.Content == nil {
			p.saw(l, f, false)
		}
	}
	a := l.Tasks.Blank(task)
	a.Site = site
	a.Recipe = l.Recipes.Recipe(task)
	a.Outlives = site == "server"
	return a
}

// run records that a task has written a text to its one output, which stays on the site. It returns
// what Finish does.
func (p *project) run(l *ledger.Ledger, id, site, text string) bool {
	p.t.Helper()
	a := p.begin(l, id, site)
	p.write(a.FirstOutput, text)
	content := p.observe(a.FirstOutput).Content()
	a.Outputs = []store.Content{content}
	p.known.Results[a.Key()] = a
	reassess := l.Assessor.Finish(p.index(l, id), a, site)
	if site == l.Device {
		p.saw(l, p.file(l, a.FirstOutput), true)
	} else {
		p.remove(a.FirstOutput)
		p.known.Copies[content.Hash] = []string{site}
	}
	return reassess
}

// reasons are why tasks must run, by id.
type reasons map[string]string

// wantLeft requires that just these tasks are left, for these reasons.
func (p *project) wantLeft(l *ledger.Ledger, want reasons) {
	p.t.Helper()
	got := reasons{}
	for i := range l.Tasks.All {
		if l.Tasks.All[i].Left() {
			got[l.Graph.Workflow.Tasks[i].ID] = l.Tasks.All[i].Why
		}
	}
	if !maps.Equal(got, want) {
		p.t.Errorf("the tasks left are %q, want %q", got, want)
	}
}
