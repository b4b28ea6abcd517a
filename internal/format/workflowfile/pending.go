package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// dropPending leaves out the steps that wait for a listing or a remote glob, and all that depend on those.
func (d *decoder) dropPending() {
	if !slices.ContainsFunc(d.steps, func(s step) bool { return s.pending }) {
		return
	}
	made := map[string]*step{}
	for i := range d.steps {
		for _, t := range d.tasksOf(&d.steps[i]) {
			for _, output := range t.Outputs {
				made[output] = &d.steps[i]
			}
		}
	}
	for grown := true; grown; {
		grown = false
		earlier := d.pendingAhead()
		for i := range d.steps {
			s := &d.steps[i]
			waits := func(t workflow.Task) bool { return d.waits(&t, made, earlier) }
			if !s.pending && slices.ContainsFunc(d.tasksOf(s), waits) {
				s.pending = true
				grown = true
			}
			if s.pending {
				earlier = append(earlier, s)
			}
		}
	}
	d.removePending(made)
}

// pendingAhead lists the steps that count as earlier than all others. The order of steps does not matter
// once a remote glob is matched, so it must not matter while that is awaited.
func (d *decoder) pendingAhead() (ahead []*step) {
	for i := range d.steps {
		if s := &d.steps[i]; s.pending && d.awaitsGlob() {
			ahead = append(ahead, s)
		}
	}
	return ahead
}

// waits reports whether a task depends on a pending step. earlier are those that stand before its own.
func (d *decoder) waits(t *workflow.Task, made map[string]*step, earlier []*step) bool {
	isPending := func(s *step) bool { return s != nil && s.pending }
	namesPending := func(id string) bool {
		name, _, _ := strings.Cut(id, "[")
		return isPending(d.findStep(id)) || isPending(d.findStep(name))
	}
	awaited := func(name string) bool {
		if producer := made[name]; producer != nil {
			return producer.pending
		}
		return slices.ContainsFunc(earlier, func(s *step) bool { return d.mayWrite(s, name) })
	}
	waitsForTask := slices.ContainsFunc(t.After, namesPending) || namesPending(t.SameSiteAs)
	waitsForFile := slices.ContainsFunc(t.Inputs, awaited) || slices.ContainsFunc(t.ListedBy, awaited)
	waitsForTool := t.Command != nil && slices.ContainsFunc(t.Command.Tools, awaited)
	return waitsForTask || waitsForFile || waitsForTool
}

// removePending takes the tasks of pending steps out of the workflow, with their results and listings.
func (d *decoder) removePending(made map[string]*step) {
	w := d.w
	var kept []workflow.Task
	for i := range d.steps {
		s := &d.steps[i]
		if s.pending {
			s.count = 0
			w.Pending = append(w.Pending, s.name.Raw())
		}
		tasks := d.tasksOf(s)
		s.first = int32(len(kept))
		kept = append(kept, tasks...)
	}
	absent := func(name string) bool { return made[name] == nil || made[name].pending }
	w.Tasks = kept
	w.Listings = slices.DeleteFunc(w.Listings, func(l workflow.Listing) bool { return absent(l.File) })
	// Which outputs no task reads is not yet known, so by default none is fetched.
	w.Results = append([]string{}, slices.DeleteFunc(w.Results, absent)...)
	awaitsListing := slices.ContainsFunc(w.Listings, func(l workflow.Listing) bool { return l.Source == "" })
	if !awaitsListing && !d.awaitsGlob() {
		d.findStep(w.Pending[0]).name.Failf("it takes its tasks from a file whose own task waits for this step; " +
			"break that cycle")
	}
}
