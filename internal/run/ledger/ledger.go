// Package ledger knows what is done of a workflow and where its files are, and from that which
// tasks must run, and why. A run starts from one and keeps it true, so that resuming after a crash
// and planning again after a loss are the same question.
package ledger

import (
	"os"
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Ledger serves one goroutine.
type Ledger struct {
	// Graph is as the workflow states it, and Estimated the same with what has been learned.
	Graph, Estimated *workflow.Graph
	// Platform has the sites that can be used now. Those in Closed take no more tasks.
	Platform *platform.Platform
	Closed   []string
	Device   string
	// Files are by the graph's index, followed by the tools; Tasks are by the graph's index.
	Files []*File
	Tasks []Task
	// Strays are the open attempts that no task here can use.
	Strays []*state.Attempt

	// atFirst also has the sites that have been lost since.
	atFirst *platform.Platform
	opts    Options
	known   *state.Known
	disk    Disk
	// listed holds the content at which each listing was read.
	listed  map[string]store.Hash
	tools   map[string]*File
	env     map[string]string
	holders map[store.Hash][]string
}

// Task is what is known of one task.
type Task struct {
	Status Status
	// Why is the reason for which it must run.
	Why string
	// Result is its last successful attempt, whether or not that is up to date.
	Result *state.Attempt
	// Open are its attempts whose end has not been heard, apart from Active.
	Open []*state.Attempt
	// Active is the attempt that the run is waiting for, or is to adopt.
	Active *state.Attempt
	// Outdated means that what Active was started from has changed since.
	Outdated bool
	// Failed means that the run has given the task up.
	Failed bool
	// Barred are the sites on which it has proved not to fit.
	Barred []string
	forced bool
	// cause is why it is forced, unless the user asked for that.
	cause string
	// lineage is 0 until it has been worked out.
	lineage uint64
}

// File is a file of the graph, or a tool.
type File struct {
	Name string
	// Node is nil for a tool.
	Node *workflow.Node
	// Content is nil while unknown.
	Content *store.Content
	// Seen is what lies at its name on the device; its Hash is "" if nothing is known to.
	Seen state.File
	// unsaved means that the state has something else for Seen.
	unsaved bool
	// surveyed means that it has been looked for on the device.
	surveyed bool
	// edited means that something else has written at this output's name, so a run is to put it right.
	edited bool
	// formerInput names an input of an earlier run that this output is, or would hold.
	formerInput string
}

// Producer is the task that makes the file, or workflow.None.
func (f *File) Producer() int32 {
	if f.Node == nil {
		return workflow.None
	}
	return f.Node.Producer
}

// Published reports whether the file's content lies at its name.
func (f *File) Published() bool {
	return f.Content != nil && f.Seen.Hash != "" && f.Content.Same(f.Seen.Content())
}

// Written is what a run last put at the file's name, if that is still there as far as is known.
func (f *File) Written() store.Observation {
	if f.Seen.Written {
		return f.Seen.Observation
	}
	return store.Observation{}
}

// Options say what a run is asked for.
type Options struct {
	// KeepAll wants every output on the device, not only the results.
	KeepAll bool
	// Forced, unless nil, picks the tasks that must run although they are up to date.
	Forced func(*workflow.Task) bool
	// Complete checks a workflow that has been expanded, and gives its files sizes. Nil only resolves its names.
	Complete func(*workflow.Workflow) (*workflow.Graph, error)
	// LookupEnv reads the device's environment; nil means os.LookupEnv.
	LookupEnv func(name string) (value string, set bool)
}

// New sets what earlier runs left beside a workflow whose tasks all have commands, on a platform
// with a device. It reads no file: call Survey, and then Assess.
func New(g *workflow.Graph, p *platform.Platform, known *state.Known, opts Options) *Ledger {
	l := &Ledger{
		Graph: g, Estimated: g, Platform: p, Device: p.Only(platform.Device).Name, Tasks: make([]Task, len(g.Workflow.Tasks)),
		atFirst: p, opts: opts, known: known, listed: map[string]store.Hash{},
		tools: map[string]*File{}, env: map[string]string{}, holders: map[store.Hash][]string{},
	}
	for hash, sites := range known.Copies {
		l.holders[hash] = slices.Clone(sites)
	}
	for i := range g.Files {
		l.Files = append(l.Files, &File{Name: g.Files[i].Name, Node: &g.Files[i], Seen: known.Files[g.Files[i].Name]})
	}
	for i := range g.Workflow.Tasks {
		command := g.Workflow.Tasks[i].Command
		for _, name := range command.Tools {
			if l.tools[name] == nil {
				l.tools[name] = &File{Name: name, Seen: known.Files[name]}
				l.Files = append(l.Files, l.tools[name])
			}
		}
		for _, name := range command.Env {
			l.readEnv(name, opts.LookupEnv)
		}
	}
	l.matchAttempts(known)
	l.keepResultsInFolder()
	l.markFormerInputs(known)
	for i := range l.Tasks {
		if t := &l.Tasks[i]; opts.Forced != nil && opts.Forced(&g.Workflow.Tasks[i]) {
			t.forced = true
			l.Strays = append(l.Strays, t.Open...)
			t.Open = nil
		}
	}
	return l
}

// readEnv reads each variable once, so that all tasks see one value.
func (l *Ledger) readEnv(name string, lookup func(string) (string, bool)) {
	if _, read := l.env[name]; read {
		return
	}
	if lookup == nil {
		lookup = os.LookupEnv
	}
	if value, set := lookup(name); set {
		l.env[name] = value
	}
}

// Revoked lists the results that forcing their tasks sets aside.
func (l *Ledger) Revoked() (keys []state.ResultKey) {
	for i := range l.Tasks {
		if l.Tasks[i].forced && l.Tasks[i].Result != nil {
			keys = append(keys, l.Blank(int32(i)).Key())
		}
	}
	return keys
}

// Reads lists a task's inputs, and then those of its tools that are not inputs too.
func (l *Ledger) Reads(task int32) []*File {
	t := &l.Graph.Workflow.Tasks[task]
	files := make([]*File, 0, len(t.Inputs)+len(t.Command.Tools))
	for _, input := range l.Graph.Inputs(task) {
		files = append(files, l.Files[input])
	}
	for i, name := range t.Command.Tools {
		if !slices.Contains(t.Inputs, name) && !slices.Contains(t.Command.Tools[:i], name) {
			files = append(files, l.tools[name])
		}
	}
	return files
}

// Env lists the variables that a task is given.
func (l *Ledger) Env(task int32) (env []worker.Variable) {
	for _, name := range l.Graph.Workflow.Tasks[task].Command.Env {
		if value, set := l.env[name]; set {
			env = append(env, worker.Variable{Name: name, Value: value})
		}
	}
	return env
}

// Wanted reports whether an output must end on the device wherever it is made.
func (l *Ledger) Wanted(f *File) bool {
	return f.Producer() != workflow.None && (l.opts.KeepAll || f.Node.Result || f.edited)
}

// Finish takes an attempt as its task's result, with its outputs held at place. It reports whether
// tasks that were thought up to date may no longer be.
func (l *Ledger) Finish(task int32, a *state.Attempt, place string) (surprise bool) {
	t := &l.Tasks[task]
	surprise = t.Outdated || t.Status == Remake && !slices.EqualFunc(t.Result.Outputs, a.Outputs, store.Content.Same)
	t.Result = a
	t.Active = nil
	t.Outdated = false
	t.forced = false
	l.accept(task)
	for _, output := range a.Outputs {
		l.Hold(output.Hash, place)
	}
	return surprise
}

// accept takes a task's result as up to date.
func (l *Ledger) accept(task int32) {
	t := &l.Tasks[task]
	t.Status, t.Why = UpToDate, ""
	outputs := l.dated(task)
	for i, output := range l.Graph.Outputs(task) {
		l.Files[output].Content = &outputs[i]
	}
}
