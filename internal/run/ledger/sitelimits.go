package ledger

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/remainder"
	"github.com/tierwise/tierwise/workflow"
)

// siteLimits narrows the sites of the tasks that are left, by what has happened so far. Tasks that must
// share a site form a group, whose home is the site on which one of them has run or is running.
type siteLimits struct {
	ledger *Ledger
	// groups is by task, and nil if no tasks must share a site.
	groups []int32
	homes  map[int32]string
	// keepsLostSite means that a task is running on a lost site. The problem must then have that site,
	// and no other task may go there.
	keepsLostSite bool
}

func newSiteLimits(l *Ledger) *siteLimits {
	sl := &siteLimits{ledger: l, groups: remainder.Groups(l.Graph), homes: map[int32]string{}}
	sl.keepsLostSite = slices.ContainsFunc(l.Tasks.All, func(t Task) bool {
		return t.Active != nil && !l.Sites.isUsable(t.Active.Site)
	})
	for i, group := range sl.groups {
		t := &l.Tasks.All[i]
		if t.Active != nil && l.Sites.isUsable(t.Active.Site) {
			sl.homes[group] = t.Active.Site
		} else if t.Status == UpToDate && l.Sites.isUsable(t.Result.Site) && sl.homes[group] == "" {
			sl.homes[group] = t.Result.Site
		}
	}
	for i, group := range sl.groups {
		home := sl.homes[group]
		if home != "" && l.Tasks.All[i].Left() && !l.Assessor.Allows(int32(i), l.Sites.Platform.Site(home)) {
			delete(sl.homes, group)
		}
	}
	return sl
}

// freeStuckGroups frees the groups that their homes leave with no site, and reports whether there were any.
func (sl *siteLimits) freeStuckGroups(rest *workflow.Graph) bool {
	before := len(sl.homes)
	if before == 0 {
		return false
	}
	for _, index := range model.TasksWithNoSite(rest, sl.ledger.Sites.Platform) {
		task, _ := sl.ledger.Graph.Task(rest.Workflow.Tasks[index].ID)
		delete(sl.homes, sl.groups[task])
	}
	return len(sl.homes) < before
}

// narrow keeps a task of the rest at its group's home, and off the sites that are barred to it.
func (sl *siteLimits) narrow(task int32, rest *workflow.Task) {
	l := sl.ledger
	if sl.groups != nil && sl.homes[sl.groups[task]] != "" {
		rest.Where = []string{sl.homes[sl.groups[task]]}
		return
	}
	if !sl.keepsLostSite && l.Sites.Closed == nil && l.Tasks.All[task].Barred == nil {
		return
	}
	rest.Where = []string{""} // no site has this name, and an empty list would mean all
	for i := range l.Sites.Platform.Sites {
		if site := &l.Sites.Platform.Sites[i]; l.Assessor.Allows(task, site) {
			rest.Where = append(rest.Where, site.Name)
		}
	}
}
