package workflow

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/nameindex"
	"github.com/tierwise/tierwise/internal/base/ragged"
)

// None stands for no task, such as the producer of a file that the user supplies.
const None int32 = -1

// Graph is a valid workflow with its names resolved to indexes. A task's index is its place in
// Workflow.Tasks. Neither the graph, its workflow nor the slices that it returns may be changed.
type Graph struct {
	Workflow *Workflow
	// Files are the files that a task or the results name.
	Files []Node
	// Order lists the tasks so that parents come first, otherwise as they become ready.
	Order []int32

	inputs, outputs, readers ragged.Lists
	parents, children        ragged.Lists
	taskIndex, fileIndex     nameindex.Index
	listings                 map[string]bool
}

// Node is a file in a Graph.
type Node struct {
	Name string
	// Size is 0 when unknown.
	Size float64
	At   []string
	// Home is the site on which it lies under its real name, or "" for the device.
	Home string
	// Deliver is the site on which it must end if it is a result, or "" for the device.
	Deliver string
	// Producer is the task that writes it, or None.
	Producer int32
	// Result files must end on the device; Private ones stay out of the store.
	Result, Private bool
	// Temp files are removed once their readers are done.
	Temp bool
	// Sized reports whether the workflow gives a size.
	Sized bool
}

// Inputs are the distinct files that a task reads.
func (g *Graph) Inputs(task int32) []int32 { return g.inputs.At(task) }

// Outputs are the distinct files that a task writes.
func (g *Graph) Outputs(task int32) []int32 { return g.outputs.At(task) }

// Readers are the tasks that read a file, in rising order.
func (g *Graph) Readers(file int32) []int32 { return g.readers.At(file) }

// Parents are the distinct tasks that must end before a task starts.
func (g *Graph) Parents(task int32) []int32 { return g.parents.At(task) }

// Children are the tasks that wait for a task.
func (g *Graph) Children(task int32) []int32 { return g.children.At(task) }

// Task finds a task by its id.
func (g *Graph) Task(id string) (int32, bool) { return g.taskIndex.Find(id) }

// File finds a file by its name.
func (g *Graph) File(name string) (int32, bool) { return g.fileIndex.Find(name) }

// Graph checks the workflow and resolves its names. It reports all the faults that it can together.
func (w *Workflow) Graph() (*Graph, error) {
	if len(w.Tasks) == 0 && len(w.Pending) == 0 {
		return nil, w.Fault(nil, "the workflow has no tasks")
	}
	g := &Graph{
		Workflow: w,
		Files:    make([]Node, 0, len(w.Files)),
		listings: make(map[string]bool, len(w.Listings)),
	}
	g.taskIndex = nameindex.New(len(w.Tasks), func(task int32) string { return w.Tasks[task].ID })
	g.fileIndex = nameindex.New(len(w.Files), func(file int32) string { return g.Files[file].Name })
	for _, listing := range w.Listings {
		g.listings[listing.File] = true
	}
	var errs errlist.List
	g.indexTasks(&errs)
	g.linkFiles(&errs)
	g.markResults(&errs)
	g.describeFiles(&errs)
	g.checkPrivacy(&errs)
	g.checkLogs(&errs)
	g.linkTasks(&errs)
	errs.Add(g.sort())
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return g, nil
}

func isQuantity(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }

func (g *Graph) indexTasks(errs *errlist.List) {
	w := g.Workflow
	for i := range w.Tasks {
		t := &w.Tasks[i]
		first := g.taskIndex.Add()
		if first != int32(i) {
			errs.Add(w.Fault(t, "another task has this id; ids must differ"))
		} else if t.ID == "" {
			errs.Add(w.Fault(nil, fmt.Sprintf("task number %d has no id", i+1)))
		}
		negative := slices.ContainsFunc(t.RuntimeOn, func(on SiteRuntime) bool { return !isQuantity(on.Seconds) })
		if negative || !isQuantity(t.BaseRuntime()) || !isQuantity(t.Cores) || !isQuantity(t.Memory) {
			errs.Add(w.Fault(t, "runtime, cores and memory must be finite and not negative"))
		}
		w.checkResources(t, errs)
	}
}

// intern returns the index of a file, and adds the file if it is new.
func (g *Graph) intern(name string) int32 {
	if file, known := g.File(name); known {
		return file
	}
	home, _ := g.Workflow.Remote.Locate(name)
	g.Files = append(g.Files, Node{Name: name, Home: home.Site, Deliver: home.Site, Producer: None})
	return g.fileIndex.Add()
}

func (g *Graph) linkFiles(errs *errlist.List) {
	w := g.Workflow
	var reads, writes int
	for i := range w.Tasks {
		reads += len(w.Tasks[i].Inputs)
		writes += len(w.Tasks[i].Outputs)
	}
	g.inputs = ragged.WithRoom(len(w.Tasks), reads)
	g.outputs = ragged.WithRoom(len(w.Tasks), writes)
	lastReader := make([]int32, 0, len(w.Files)) // a task's index plus one, to drop an input that it names twice
	for i := range w.Tasks {
		t, task := &w.Tasks[i], int32(i)
		for _, name := range t.Inputs {
			file := g.intern(name)
			lastReader = append(lastReader, make([]int32, len(g.Files)-len(lastReader))...)
			if lastReader[file] != task+1 {
				lastReader[file] = task + 1
				g.inputs.Add(file)
			}
			g.Files[file].Private = g.Files[file].Private || t.Private
		}
		for _, name := range t.Outputs {
			file := g.intern(name)
			node := &g.Files[file]
			node.Private = node.Private || t.Private
			switch node.Producer {
			case task:
			case None:
				node.Producer = task
				g.outputs.Add(file)
			default:
				cause := fmt.Sprintf("outputs: %q is also written by task %q; "+
					"a file has one producer, so give one of them another name", name, w.Tasks[node.Producer].ID)
				errs.Add(w.Fault(t, cause))
			}
		}
		g.inputs.End()
		g.outputs.End()
	}
}

func (g *Graph) markResults(errs *errlist.List) {
	w := g.Workflow
	var listed map[string]bool
	for _, name := range w.Results {
		if _, known := g.File(name); !known {
			if listed == nil {
				listed = make(map[string]bool, len(w.Files))
				for _, f := range w.Files {
					listed[f.Name] = true
				}
			}
			if !listed[name] {
				errs.Add(w.Fault(nil, fmt.Sprintf("results: no task writes %q", name)))
				continue
			}
		}
		file := g.intern(name)
		g.Files[file].Result = true
	}
	g.readers = g.inputs.Invert(len(g.Files))
	for file := range g.Files {
		node := &g.Files[file]
		if node.Result || node.Producer == None {
			continue
		}
		node.Temp = w.Tasks[node.Producer].Temp && !g.listings[node.Name]
		isUnread := len(g.Readers(int32(file))) == 0
		// An output that is named for another site is wanted there, whatever else reads it.
		node.Result = !node.Temp && (node.Home != "" || w.Results == nil && isUnread)
	}
}

func (g *Graph) describeFiles(errs *errlist.List) {
	w := g.Workflow
	for _, f := range w.Files {
		file, used := g.File(f.Name)
		if !used {
			continue
		}
		node := &g.Files[file]
		node.Private = node.Private || f.Private
		if f.Temp && node.Producer != None && !node.Result && !g.listings[f.Name] {
			node.Temp = true
		}
		node.Deliver = cmp.Or(node.Deliver, f.Deliver)
		if f.Deliver != "" && f.Deliver != node.Deliver {
			cause := fmt.Sprintf("deliver: %q must end on %q, so it cannot end on %q; remove the entry",
				f.Name, node.Deliver, f.Deliver)
			errs.Add(w.Fault(nil, cause))
		}
		if f.Size != nil {
			node.Size = *f.Size
			node.Sized = true
		}
		if !isQuantity(node.Size) {
			errs.Add(w.Fault(nil, fmt.Sprintf("files: the size of %q must be finite and not negative", f.Name)))
		}
		switch {
		case f.At == nil:
		case node.Producer != None:
			cause := fmt.Sprintf("at: %q is written by task %q; only a file with no producer can be at a site already",
				f.Name, w.Tasks[node.Producer].ID)
			errs.Add(w.Fault(nil, cause))
		case len(f.At) == 0:
			errs.Add(w.Fault(nil, fmt.Sprintf("at: %q is at no site; name one, or remove the entry", f.Name)))
		default:
			node.At = f.At
		}
	}
	for i := range g.Files {
		if node := &g.Files[i]; node.Home != "" && node.Producer == None && node.At == nil {
			node.At = []string{node.Home}
		}
	}
}

// checkPrivacy refuses a private task with a file that lies in the store by its very name.
func (g *Graph) checkPrivacy(errs *errlist.List) {
	w := g.Workflow
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if !t.Private {
			continue
		}
		names := slices.Concat(t.Inputs, t.Outputs)
		if first := slices.IndexFunc(names, w.Remote.InBucket); first >= 0 {
			cause := fmt.Sprintf("private: the task's files must stay out of the store, and %q is in it; "+
				"keep that file elsewhere, or remove private", names[first])
			errs.Add(w.Fault(t, cause))
		}
	}
}

func (g *Graph) linkTasks(errs *errlist.List) {
	w := g.Workflow
	g.parents = ragged.WithRoom(len(w.Tasks), g.inputs.Total())
	lastChild := make([]int32, len(w.Tasks)) // a task's index plus one, to drop a parent that it has twice
	for i := range w.Tasks {
		t, task := &w.Tasks[i], int32(i)
		add := func(parent int32) {
			if parent != None && lastChild[parent] != task+1 {
				lastChild[parent] = task + 1
				g.parents.Add(parent)
			}
		}
		for _, file := range g.Inputs(task) {
			add(g.Files[file].Producer)
		}
		for _, name := range t.ListedBy {
			if file, ok := g.File(name); ok {
				add(g.Files[file].Producer)
			}
		}
		for _, id := range t.After {
			if parent, ok := g.Task(id); ok {
				add(parent)
			} else {
				errs.Add(w.Fault(t, fmt.Sprintf("after: there is no task %q", id)))
			}
		}
		if _, ok := g.Task(t.SameSiteAs); t.SameSiteAs != "" && !ok {
			errs.Add(w.Fault(t, fmt.Sprintf("same_site_as: there is no task %q", t.SameSiteAs)))
		}
		g.parents.End()
	}
	g.children = g.parents.Invert(len(w.Tasks))
}

func (g *Graph) sort() error {
	n := len(g.Workflow.Tasks)
	waiting := make([]int32, n)
	g.Order = make([]int32, 0, n)
	for task := range int32(n) {
		waiting[task] = int32(len(g.Parents(task)))
		if waiting[task] == 0 {
			g.Order = append(g.Order, task)
		}
	}
	for i := 0; i < len(g.Order); i++ {
		for _, child := range g.Children(g.Order[i]) {
			waiting[child]--
			if waiting[child] == 0 {
				g.Order = append(g.Order, child)
			}
		}
	}
	if len(g.Order) == n {
		return nil
	}
	return g.cycleError(waiting)
}

// cycleError names one cycle in full. Every task that still waits has a parent that does too, so
// walking up from one must come round.
func (g *Graph) cycleError(waiting []int32) error {
	stuck := func(task int32) bool { return waiting[task] > 0 }
	task := int32(slices.IndexFunc(waiting, func(n int32) bool { return n > 0 }))
	seenAt := map[int32]int{}
	var walk []int32
	for {
		if at, seen := seenAt[task]; seen {
			walk = append(walk[at:], task)
			break
		}
		seenAt[task] = len(walk)
		walk = append(walk, task)
		parents := g.Parents(task)
		task = parents[slices.IndexFunc(parents, stuck)]
	}
	slices.Reverse(walk)
	w := g.Workflow
	var text strings.Builder
	for i, parent := range walk[:len(walk)-1] {
		via := "after"
		for _, file := range g.Inputs(walk[i+1]) {
			if g.Files[file].Producer == parent {
				via = g.Files[file].Name
				break
			}
		}
		fmt.Fprintf(&text, "%s -(%s)-> ", w.Tasks[parent].ID, via)
	}
	cause := fmt.Sprintf("it waits for itself through a cycle: %s%s; remove one of these inputs or after entries",
		text.String(), w.Tasks[task].ID)
	return w.Fault(&w.Tasks[task], cause)
}
