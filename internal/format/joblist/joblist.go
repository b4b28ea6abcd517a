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

// Amount reads a measured number, such as a "runtime" (what) of some job (subject). One below 0 counts
// as 0, with a warning.
func Amount(text, what, subject string, line int, log *warning.Log) (float64, error) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && value < 0 && !math.IsInf(value, 0) {
		log.Note(line, "a negative "+what+" counts as 0", subject)
		return 0, nil
	}
	return units.ParseNumber(text)
}

// NoteUntimed counts the tasks whose runtime will be a guess.
func NoteUntimed(w *workflow.Workflow, log *warning.Log) {
	rule := fmt.Sprintf("a task with no runtime is guessed to take %g s", workflow.GuessedRuntime)
	for i := range w.Tasks {
		if t := &w.Tasks[i]; !t.RuntimeKnown() {
			log.Note(t.Line, rule, t.ID)
		}
	}
}

// DropImplied removes from each After list the parents that also pass the task a file.
func DropImplied(w *workflow.Workflow) {
	producers := map[string]string{}
	for i := range w.Tasks {
		for _, name := range w.Tasks[i].Outputs {
			producers[name] = w.Tasks[i].ID
		}
	}
	seenBy := make(map[string]int, len(w.Tasks))
	for i := range w.Tasks {
		t := &w.Tasks[i]
		for _, name := range t.Inputs {
			if producer, made := producers[name]; made {
				seenBy[producer] = i + 1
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

// An output is a name as one job writes it.
type output struct{ name, job string }

type builder struct {
	w   *workflow.Workflow
	log *warning.Log
	// producers lists the jobs that write each name, and versions gives each of them its file.
	producers map[string][]string
	versions  map[output]int
	supplied  map[string]int
	// resized are the files that have been noted as having several sizes.
	resized map[int]bool
}

// Build adds the jobs to a workflow. An input is the file of that name from a declared parent, else
// from its only producer, else one that is supplied.
func Build(w *workflow.Workflow, jobs []Job, log *warning.Log) {
	b := builder{
		w: w, log: log,
		producers: map[string][]string{}, versions: map[output]int{},
		supplied: map[string]int{}, resized: map[int]bool{},
	}
	for i := range jobs {
		for _, use := range jobs[i].Writes {
			if producers := b.producers[use.Name]; len(producers) == 0 || producers[len(producers)-1] != jobs[i].ID {
				b.producers[use.Name] = append(producers, jobs[i].ID)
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
		if _, listed := b.versions[output{use.Name, job.ID}]; listed {
			continue
		}
		name := use.Name
		producers := b.producers[name]
		if len(producers) > 1 {
			name += "#" + job.ID
			if producers[0] == job.ID {
				const rule = "a name that several tasks write is a file of its own for each, named NAME#TASK"
				b.log.Note(job.Line, rule, use.Name)
			}
		}
		b.versions[output{use.Name, job.ID}] = b.add(name, use.Size)
		job.Outputs = append(job.Outputs, name)
	}
}

func (b *builder) read(job *Job) {
	var parents map[string]bool
	for _, use := range job.Reads {
		sources := b.producers[use.Name]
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
			file := b.versions[output{use.Name, source}]
			job.Inputs = append(job.Inputs, b.w.Files[file].Name)
			b.reconcile(job, file, use, false)
		}
	}
}

// among returns those of a name's producers that are parents, by walking the shorter list.
func (b *builder) among(producers, after []string, parents map[string]bool, name string) []string {
	if len(producers) < len(after) {
		return slices.DeleteFunc(slices.Clone(producers), func(id string) bool { return !parents[id] })
	}
	return slices.DeleteFunc(slices.Clone(after), func(id string) bool {
		_, writes := b.versions[output{name, id}]
		return !writes
	})
}

// supply gives a job an input that none of its parents writes.
func (b *builder) supply(job *Job, use Use) {
	file, listed := b.supplied[use.Name]
	if !listed {
		name := use.Name
		if b.producers[name] != nil {
			name += "#"
			const rule = "an input that only tasks other than its parents write is taken as supplied, named NAME#"
			b.log.Note(job.Line, rule, use.Name)
		}
		file = b.add(name, use.Size)
		b.supplied[use.Name] = file
	}
	job.Inputs = append(job.Inputs, b.w.Files[file].Name)
	b.reconcile(job, file, use, true)
}

// reconcile settles the size of a file that a job reads: it keeps the first, or else the largest.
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
			const rule = "a file with several sizes has its producer's, or with no producer the largest"
			b.log.Note(job.Line, rule, use.Name)
		}
	}
}

// Pass makes an edge that carries one file, for formats that have no names for them.
func Pass(w *workflow.Workflow, from, to int, name string, bytes float64) {
	w.Files = append(w.Files, workflow.File{Name: name, Size: &bytes})
	w.Tasks[from].Outputs = append(w.Tasks[from].Outputs, name)
	w.Tasks[to].Inputs = append(w.Tasks[to].Inputs, name)
}
