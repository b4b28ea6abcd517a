package workflowfile

// This file holds what is done between tasks once every output is known.

import (
	"slices"

	"github.com/tierwise/tierwise/workflow"
)

// producers maps each output to its task.
func (d *decoder) producers() map[string]*workflow.Task {
	made := make(map[string]*workflow.Task, len(d.w.Tasks))
	for i := range d.w.Tasks {
		for _, name := range d.w.Tasks[i].Outputs {
			made[name] = &d.w.Tasks[i]
		}
	}
	return made
}

// linkTools makes a task wait for the tools that other tasks build.
func (d *decoder) linkTools(producers map[string]*workflow.Task) {
	for i := range d.w.Tasks {
		t := &d.w.Tasks[i]
		if t.Command == nil {
			continue
		}
		for _, tool := range t.Command.Tools {
			if producers[tool] != nil && !slices.Contains(t.Inputs, tool) {
				t.Inputs = append(slices.Clip(t.Inputs), tool)
			}
		}
	}
}

// checkNesting refuses a file within an output. Delivering that output would replace it, and no
// edge would order the two tasks.
func (d *decoder) checkNesting(producers map[string]*workflow.Task) {
	enclosing := func(name string) (string, *workflow.Task) {
		for dir := range d.w.Remote.Folders(name) {
			if producer := producers[dir]; producer != nil {
				return dir, producer
			}
		}
		return "", nil
	}
	for i := range d.w.Tasks {
		t := &d.w.Tasks[i]
		if t.Command == nil {
			continue
		}
		for _, name := range t.Outputs {
			if dir, producer := enclosing(name); producer != nil {
				d.findStep(t.StepName()).body.Get("outputs").Failf(
					"%q lies inside %q, which task %q writes as a whole; move one of them", name, dir, producer.ID)
			}
		}
		for _, name := range t.Inputs {
			dir, producer := enclosing(name)
			if producer != nil && producers[name] == nil && !slices.Contains(t.ListedBy, dir) {
				d.findStep(t.StepName()).name.Failf("the input %q lies inside %q, which task %q writes as a whole; "+
					"name %q as the input", name, dir, producer.ID, dir)
			}
		}
	}
}

// checkRemoteFolders refuses an output within an input on another site. Writing it would change that
// input, and no edge would order the two tasks.
func (d *decoder) checkRemoteFolders(producers map[string]*workflow.Task) {
	remote := d.w.Remote
	readers := map[string]*workflow.Task{}
	for i := range d.w.Tasks {
		for _, name := range d.w.Tasks[i].Inputs {
			if remote.Has(name) && producers[name] == nil {
				readers[name] = &d.w.Tasks[i]
			}
		}
	}
	for i := 0; len(readers) > 0 && i < len(d.w.Tasks); i++ {
		t := &d.w.Tasks[i]
		for _, name := range t.Outputs {
			for dir := range remote.Folders(name) {
				if reader := readers[dir]; reader != nil {
					d.findStep(t.StepName()).body.Get("outputs").Failf(
						"%q lies inside %q, which task %q reads as a whole; write it elsewhere", name, dir, reader.ID)
				}
			}
		}
	}
}

// refuseLeftovers refuses an input that a step wrote for a value that it no longer has. Nothing would
// keep that file up to date, and a run in a fresh folder would not find it.
func (d *decoder) refuseLeftovers(producers map[string]*workflow.Task) {
	checked := map[string]bool{}
	for i := range d.w.Tasks {
		t := &d.w.Tasks[i]
		for _, name := range t.Inputs {
			if producers[name] == nil && !checked[name] {
				checked[name] = true
				d.refuseLeftover(d.findStep(t.StepName()), name)
			}
		}
	}
}

func (d *decoder) refuseLeftover(reader *step, name string) {
	for i := range d.steps {
		writer := &d.steps[i]
		if writer == reader || !writer.hasEach || !d.mayWrite(writer, name) {
			continue
		}
		d.mayHaveLeftovers = true
		if d.earlier.Wrote != nil && d.earlier.Wrote(writer.name.Raw(), name) {
			reader.name.Failf("the input %q is left over from a task that step %q no longer has; "+
				"bring that task back, remove the input, or copy the file to a name of its own",
				name, writer.name.Raw())
		}
	}
}
