package ledger

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/platform"
)

// Status says whether a task must run.
type Status uint8

// The statuses. Those from Due on are work to be planned.
const (
	UpToDate Status = iota
	// Blocked tasks have failed, or wait for one that has.
	Blocked
	// Due tasks have no result for their recipe, or may not once their parents have run.
	Due
	// Remake tasks are up to date, but an output that is needed is lost. They are expected to give
	// the same again, so their finished children are left alone unless they do not.
	Remake
)

// Left reports whether the task is among the work to be planned.
func (t *Task) Left() bool { return t.Status >= Due || t.Active != nil }

// Assess sets every task's status. An open attempt on a VM that has its task's present recipe
// becomes Active, to be adopted.
func (l *Ledger) Assess() {
	g := l.Graph
	for _, task := range g.Order {
		l.judge(task)
	}
	for _, task := range slices.Backward(g.Order) {
		l.findLosses(task)
	}
	for i := range l.Tasks {
		t := &l.Tasks[i]
		if t.Left() && t.Active == nil && t.Open != nil && l.settled(int32(i)) {
			l.adopt(int32(i))
		}
	}
}

// settled reports whether all that goes into a task's recipe is known.
func (l *Ledger) settled(task int32) bool {
	return !slices.ContainsFunc(l.Graph.Parents(task), func(parent int32) bool {
		return l.Tasks[parent].Status == Due || l.Tasks[parent].Status == Blocked
	}) && !slices.ContainsFunc(l.Reads(task), func(f *File) bool { return f.Content == nil })
}

func (l *Ledger) judge(task int32) {
	t, g := &l.Tasks[task], l.Graph
	first := func(status Status) int {
		return slices.IndexFunc(g.Parents(task), func(parent int32) bool { return l.Tasks[parent].Status == status })
	}
	var recipe *state.Recipe
	if (t.Result != nil || t.Active != nil || t.Open != nil) && l.settled(task) {
		recipe = new(l.Recipe(task))
	}
	t.Outdated = t.Active != nil && (recipe == nil || recipe.Key != t.Active.Recipe.Key)
	t.Status = Due
	switch {
	case t.Failed || first(Blocked) >= 0:
		t.Status = Blocked
	case t.forced:
		t.Why = cmp.Or(t.cause, "it is forced")
	case t.Result == nil:
		t.Why = "it has not yet run to its end"
	case recipe == nil && first(Due) >= 0:
		t.Why = "it follows " + g.Workflow.Tasks[g.Parents(task)[first(Due)]].ID
	case recipe == nil:
		t.Why = "one of its inputs is absent"
	case recipe.Key != t.Result.Recipe.Key || len(t.Result.Outputs) != len(g.Outputs(task)):
		t.Why = l.difference(task, recipe, &t.Result.Recipe)
	default:
		l.accept(task)
		return
	}
	for _, output := range g.Outputs(task) {
		l.Files[output].Content = nil
	}
	if t.Status == Due && t.Active == nil && recipe != nil {
		l.adopt(task)
	}
}

func (l *Ledger) adopt(task int32) {
	t := &l.Tasks[task]
	if t.Open == nil {
		return
	}
	key := l.Recipe(task).Key
	for i, a := range slices.Backward(t.Open) {
		if site := l.Platform.Site(a.Site); a.Recipe.Key == key && a.Outlives && site != nil && l.Allows(task, site) {
			t.Active, t.Open, t.Why = a, slices.Delete(t.Open, i, i+1), "it was started on "+a.Site+", and is picked up there"
			return
		}
	}
}

// findLosses has a task made again if an output that is wanted, or that a task about to start
// reads, is nowhere. Its readers have been judged by now.
func (l *Ledger) findLosses(task int32) {
	t := &l.Tasks[task]
	if t.Status != UpToDate {
		return
	}
	waits := func(reader int32) bool { return l.Tasks[reader].Left() && l.Tasks[reader].Active == nil }
	for _, output := range l.Graph.Outputs(task) {
		f := l.Files[output]
		if t.Active == nil && (l.Holders(f) != nil || !l.Wanted(f) && !slices.ContainsFunc(l.Graph.Readers(output), waits)) {
			continue
		}
		t.Status = Remake
		t.Why = "its output " + f.Name + " is gone"
		if f.Seen.Hash != "" && !f.Seen.Written {
			t.Why = "its output " + f.Name + " was changed by something else"
		}
		return
	}
}

// Spare takes a task whose parents have now ended as up to date after all, if they gave it the
// same inputs as before.
func (l *Ledger) Spare(task int32) bool {
	t := &l.Tasks[task]
	if t.Status == UpToDate { // an assessment has found that since its plan was made
		return true
	}
	if t.Status != Due || t.forced || t.Result == nil || t.Active != nil || !l.settled(task) ||
		l.Recipe(task).Key != t.Result.Recipe.Key || len(t.Result.Outputs) != len(l.Graph.Outputs(task)) {
		return false
	}
	l.accept(task)
	// A reader with no result is sure to run, and so to need its inputs.
	sure := func(reader int32) bool { return l.Tasks[reader].Result == nil }
	for _, output := range l.Graph.Outputs(task) {
		if f := l.Files[output]; l.Holders(f) == nil && (l.Wanted(f) || slices.ContainsFunc(l.Graph.Readers(output), sure)) {
			t.Status = Remake
			return false
		}
	}
	return true
}

// Allows reports whether a task's where, and what is known of it, let it run on a site.
func (l *Ledger) Allows(task int32, site *platform.Site) bool {
	where := l.Graph.Workflow.Tasks[task].Where
	return site.Works() && l.Graph.Workflow.Tasks[task].Memory <= site.Memory && !slices.Contains(l.Tasks[task].Barred, site.Name) &&
		!slices.Contains(l.Closed, site.Name) && (len(where) == 0 || slices.Contains(where, site.Name) || slices.Contains(where, string(site.Kind)))
}
