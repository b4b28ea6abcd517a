package workflowfile

import "github.com/tierwise/tierwise/workflow"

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
		if writer == reader || !writer.hasEach || !writer.mayWrite(name) {
			continue
		}
		d.doubtful = true
		if d.earlier.Wrote != nil && d.earlier.Wrote(writer.name.Raw(), name) {
			reader.name.Failf("the input %q is left over from a task that step %q no longer has; "+
				"bring that task back, remove the input, or copy the file to a name of its own", name, writer.name.Raw())
		}
	}
}
