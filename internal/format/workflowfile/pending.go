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
			if !s.pending {
				d.markIfWaiting(s, made, earlier)
				grown = grown || s.pending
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

// markIfWaiting makes a step pending if one of its tasks depends on a pending step. earlier are those that
// stand before it.
func (d *decoder) markIfWaiting(s *step, made map[string]*step, earlier []*step) {
	for _, t := range d.tasksOf(s) {
		if awaited := d.awaitedBy(&t, made, earlier); awaited != nil {
			s.pending = true
			s.listedBy = union(s.listedBy, awaited.listedBy)
			return
		}
	}
}

// awaitedBy returns a pending step on which a task depends, or nil.
func (d *decoder) awaitedBy(t *workflow.Task, made map[string]*step, earlier []*step) *step {
	for _, id := range append(slices.Clip(t.After), t.SameSiteAs) {
		name, _, _ := strings.Cut(id, "[")
		for _, s := range []*step{d.findStep(id), d.findStep(name)} {
			if s != nil && s.pending {
				return s
			}
		}
	}
	files := slices.Concat(t.Inputs, t.ListedBy)
	if t.Command != nil {
		files = append(files, t.Command.Tools...)
	}
	for _, name := range files {
		if writer := d.likelyWriter(name, made, earlier); writer != nil && writer.pending {
			return writer
		}
	}
	return nil
}

// likelyWriter returns the step that writes a file, or else the first of earlier that may, or nil.
func (d *decoder) likelyWriter(name string, made map[string]*step, earlier []*step) *step {
	if producer := made[name]; producer != nil {
		return producer
	}
	for _, s := range earlier {
		if d.mayWrite(s, name) {
			return s
		}
	}
	return nil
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
			outline := workflow.Outline{Step: s.name.Raw(), Outputs: d.rawOutputs(s), Listings: s.listedBy}
			w.Outlines = append(w.Outlines, outline)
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
