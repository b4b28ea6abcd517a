// Package joblist makes a workflow of jobs that each list their own files, as Pegasus and older
// WfFormat do. There one name may have several sizes and several producers, and here it has one of each.
package joblist

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// Job is a task whose After holds its declared parents, and whose files are yet to be matched.
type Job struct {
	workflow.Task
	Reads, Writes []Use
}

// Use is a file as one job states it. Size is nil where it does not.
type Use struct {
	Name string
	Size *float64
}

// Amount reads a measured number. One below 0 counts as 0, and is noted as a negative what.
func Amount(text, what, subject string, line int, log *warning.Log) (float64, error) {
	if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && value < 0 && !math.IsInf(value, 0) {
		log.Note(line, "a negative "+what+" counts as 0", subject)
		return 0, nil
	}
	return units.ParseNumber(text)
}

// NoteUntimed counts the tasks whose runtime will be a guess.
func NoteUntimed(w *workflow.Workflow, log *warning.Log) {
	for i := range w.Tasks {
		if t := &w.Tasks[i]; !t.RuntimeKnown() {
			log.Note(t.Line, fmt.Sprintf("a task with no runtime is guessed to take %g s", workflow.GuessedRuntime), t.ID)
		}
	}
}

// DropImplied removes from each After list the parents that also pass the task a file.
func DropImplied(w *workflow.Workflow) {
	makers := map[string]string{}
	for i := range w.Tasks {
		for _, name := range w.Tasks[i].Outputs {
			makers[name] = w.Tasks[i].ID
		}
	}
	seenBy := make(map[string]int, len(w.Tasks))
	for i := range w.Tasks {
		t := &w.Tasks[i]
		for _, name := range t.Inputs {
			if maker, made := makers[name]; made {
				seenBy[maker] = i + 1
			}
		}
		t.After = slices.DeleteFunc(t.After, func(id string) bool {
			seen := seenBy[id] == i+1
			seenBy[id] = i + 1
			return seen
		})
		if len(t.After) == 0 {
			t.After = nil
		}
	}
}

type made struct{ name, job string }

type builder struct {
	w   *workflow.Workflow
	log *warning.Log
	// makers lists the jobs that write each name, and versions gives each of them its file.
	makers   map[string][]string
	versions map[made]int
	supplied map[string]int
	// resized are the files that have been noted as having several sizes.
	resized map[int]bool
}

// Build adds the jobs to a workflow. An input is the file of that name from a declared parent, else
// from its only producer, else one that is supplied.
func Build(w *workflow.Workflow, jobs []Job, log *warning.Log) {
	b := builder{w: w, log: log, makers: map[string][]string{}, versions: map[made]int{}, supplied: map[string]int{}, resized: map[int]bool{}}
	for i := range jobs {
		for _, use := range jobs[i].Writes {
			if makers := b.makers[use.Name]; len(makers) == 0 || makers[len(makers)-1] != jobs[i].ID {
				b.makers[use.Name] = append(makers, jobs[i].ID)
			}
		}
	}
	for i := range jobs {
		b.write(&jobs[i])
	}
	w.Tasks = make([]workflow.Task, len(jobs))
	for i := range jobs {
		b.read(&jobs[i])
		w.Tasks[i] = jobs[i].Task
	}
	DropImplied(w)
	NoteUntimed(w, log)
}

func (b *builder) add(name string, size *float64) int {
	b.w.Files = append(b.w.Files, workflow.File{Name: name, Size: size})
	return len(b.w.Files) - 1
}

func (b *builder) write(job *Job) {
	for _, use := range job.Writes {
		if _, listed := b.versions[made{use.Name, job.ID}]; listed {
			continue
		}
		name, makers := use.Name, b.makers[use.Name]
		if len(makers) > 1 {
			name += "#" + job.ID
			if makers[0] == job.ID {
				b.log.Note(job.Line, "a name that several tasks write is a file of its own for each, named NAME#TASK", use.Name)
			}
		}
		b.versions[made{use.Name, job.ID}] = b.add(name, use.Size)
		job.Outputs = append(job.Outputs, name)
	}
}

func (b *builder) read(job *Job) {
	var parents map[string]bool
	for _, use := range job.Reads {
		sources := b.makers[use.Name]
		if len(sources) > 1 {
			if parents == nil {
				parents = make(map[string]bool, len(job.After))
				for _, id := range job.After {
					parents[id] = true
				}
			}
			sources = b.among(sources, job.After, parents, use.Name)
		}
		if len(sources) == 0 || sources[0] == job.ID {
			b.supply(job, use)
			continue
		}
		for _, source := range sources {
			file := b.versions[made{use.Name, source}]
			job.Inputs = append(job.Inputs, b.w.Files[file].Name)
			b.reconcile(job, file, use, false)
		}
	}
}

// among returns those of a name's makers that are parents, by walking the shorter list.
func (b *builder) among(makers, after []string, parents map[string]bool, name string) []string {
	if len(makers) < len(after) {
		return slices.DeleteFunc(slices.Clone(makers), func(id string) bool { return !parents[id] })
	}
	return slices.DeleteFunc(slices.Clone(after), func(id string) bool {
		_, writes := b.versions[made{name, id}]
		return !writes
	})
}

func (b *builder) supply(job *Job, use Use) {
	file, listed := b.supplied[use.Name]
	if !listed {
		name := use.Name
		if b.makers[name] != nil {
			name += "#"
			b.log.Note(job.Line, "an input that only tasks other than its parents write is taken as supplied, named NAME#", use.Name)
		}
		file = b.add(name, use.Size)
		b.supplied[use.Name] = file
	}
	job.Inputs = append(job.Inputs, b.w.Files[file].Name)
	b.reconcile(job, file, use, true)
}

func (b *builder) reconcile(job *Job, file int, use Use, largest bool) {
	switch f := &b.w.Files[file]; {
	case use.Size == nil:
	case f.Size == nil:
		f.Size = use.Size
	case *f.Size != *use.Size:
		if largest && *use.Size > *f.Size {
			f.Size = use.Size
		}
		if !b.resized[file] {
			b.resized[file] = true
			b.log.Note(job.Line, "a file with several sizes has its producer's, or with no producer the largest", use.Name)
		}
	}
}

// Pass makes an edge that carries one file, for formats that have no names for them.
func Pass(w *workflow.Workflow, from, to int, name string, bytes float64) {
	w.Files = append(w.Files, workflow.File{Name: name, Size: &bytes})
	w.Tasks[from].Outputs = append(w.Tasks[from].Outputs, name)
	w.Tasks[to].Inputs = append(w.Tasks[to].Inputs, name)
}
