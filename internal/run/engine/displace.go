package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/platform"
)

type kindOn struct{ kind, site string }

// displace bars a task from a site that it has proved not to fit, and from all that are no better,
// if it may run on another. It reports whether it may. After two of a kind, the rest of that kind
// are not tried there.
func (f *follower) displace(s *step, kind failure.Kind, cause error) bool {
	l := f.ledger
	// Estimates never cost a task its last site, so they do not count here.
	eligibility := model.NewEligibility(f.withTrueSizes(l.Graph), f.usable(nil))
	unfit := f.noBetter(s.site, kind)
	if !f.bar(s.task, unfit, eligibility) {
		return false
	}
	f.histories[s.task].displaced = cause
	f.observer.Notice(fmt.Sprintf("%v; moving it to another site", cause))
	key := kindOn{f.taskOf(s).KindName(), s.site}
	f.kindStrikes[key]++
	if f.kindStrikes[key] == 2 {
		for i := range l.Tasks {
			if l.Tasks[i].Left() && f.graph.Workflow.Tasks[i].KindName() == key.kind {
				f.bar(int32(i), unfit, eligibility)
			}
		}
	}
	f.upsetPlan()
	return true
}

// noBetter names a site, and the others on which a task would fail as it has there.
func (f *follower) noBetter(name string, kind failure.Kind) (sites []string) {
	failed := f.platform.Site(name)
	for _, site := range f.platform.Sites {
		noLarger := kind == failure.Memory && site.Memory <= failed.Memory && !math.IsInf(failed.Memory, 1)
		limited := site.Kind == platform.Function && site.Timeout != platform.Unlimited
		noLonger := kind == failure.Overtime && limited && site.Timeout <= failed.Timeout
		if site.Name == name || noLarger || noLonger {
			sites = append(sites, site.Name)
		}
	}
	return sites
}

// bar keeps a task off some sites, unless that would leave it none, and reports whether it did.
func (f *follower) bar(task int32, unfit []string, eligibility model.Eligibility) bool {
	barred := slices.Clone(unfit)
	elsewhere := false
	for _, site := range eligibility.Sites(task) {
		keepsOff := func(member int32) bool { return !f.mayMove(member, f.platform.Site(site)) }
		switch {
		case slices.Contains(unfit, site):
		case slices.ContainsFunc(eligibility.Group(task), keepsOff):
			barred = append(barred, site)
		default:
			elsewhere = true
		}
	}
	if elsewhere {
		f.ledger.Tasks[task].Barred = append(f.ledger.Tasks[task].Barred, barred...)
	}
	return elsewhere
}

// mayMove adds to the planner's rule what only the run knows: where a task has already run or
// failed, which sites the budget has closed, and which of its tools are private.
func (f *follower) mayMove(task int32, site *platform.Site) bool {
	t := &f.ledger.Tasks[task]
	switch {
	case t.Active != nil && f.ledger.Platform.Site(t.Active.Site) != nil:
		return t.Active.Site == site.Name
	case t.Status == ledger.UpToDate && f.ledger.Platform.Site(t.Result.Site) != nil:
		return t.Result.Site == site.Name
	case site.Kind == platform.Function && slices.ContainsFunc(f.ledger.Reads(task), f.isPrivateTool):
		return false
	}
	return f.ledger.Allows(task, site)
}

func (r *Run) isPrivateTool(f *ledger.File) bool {
	twin, inGraph := r.graph.File(f.Name)
	return f.Node == nil && inGraph && r.graph.Files[twin].Private
}
