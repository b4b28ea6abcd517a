package ledger

import (
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/remainder"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Rest states the work that Assess found left. The graph is nil if there is none, and resume is
// nil if earlier runs have no bearing on it. arriving lists, for files on their way, the sites that
// are to count as holding them.
func (l *Ledger) Rest(arriving map[*File][]string) (rest *workflow.Graph, resume *schedule.Resume, err error) {
	resume = &schedule.Resume{}
	fresh := l.Closed == nil
	for i := range l.Tasks {
		t := &l.Tasks[i]
		id := l.Graph.Workflow.Tasks[i].ID
		fresh = fresh && t.Status == Due && t.Result == nil && t.Active == nil && t.Barred == nil
		if t.Left() {
			resume.Reasons = append(resume.Reasons, schedule.Reason{ID: id, Why: t.Why})
		} else if t.Status == UpToDate {
			resume.UpToDate++
		}
		if t.Active != nil {
			resume.Running = append(resume.Running, schedule.Running{ID: id, Site: t.Active.Site, Cores: t.Active.Cores, Left: l.timeLeft(int32(i))})
		}
	}
	for i, f := range l.Files[:len(l.Graph.Files)] {
		sites := l.Holders(f)
		for _, site := range arriving[f] {
			if sites != nil && !slices.Contains(sites, site) && l.Platform.Site(site) != nil {
				sites = append(sites, site)
			}
		}
		if sites != nil && l.needed(int32(i)) && (f.Producer() != workflow.None || !slices.Equal(sites, []string{l.Device})) {
			resume.Held = append(resume.Held, schedule.Held{File: f.Name, Size: float64(f.Content.Size), Sites: slices.Sorted(slices.Values(sites))})
		}
	}
	if fresh && resume.Held == nil {
		return l.Estimated, nil, nil
	}
	pairs := l.pairs()
	rest, err = remainder.Of(l.Estimated, resume, l.narrower(pairs))
	if rest != nil && pairs.release(l, rest) {
		rest, err = remainder.Of(l.Estimated, resume, l.narrower(pairs))
	}
	return rest, resume, err
}

// needed reports whether a file that is not to be made must still be read, or brought home.
func (l *Ledger) needed(file int32) bool {
	f := l.Files[file]
	if task := f.Producer(); task != workflow.None && l.Tasks[task].Left() {
		return false
	}
	return l.Wanted(f) && !l.Holds(f, l.Device) || slices.ContainsFunc(l.Graph.Readers(file), func(task int32) bool { return l.Tasks[task].Left() })
}

// timeLeft guesses how long an active task will go on. One that is overdue is expected to
// overrun by as much again.
func (l *Ledger) timeLeft(task int32) float64 {
	t := &l.Estimated.Workflow.Tasks[task]
	a := l.Tasks[task].Active
	seconds := t.SecondsOn(a.Site, l.atFirst.Site(a.Site).Speed)
	elapsed := max(0, time.Since(a.Began).Seconds())
	if a.Cores > 0 {
		seconds *= max(1, t.MaxCores()/a.Cores)
	}
	if a.Run != 0 { // an earlier run started it, and it has probably ended since
		return max(seconds/20, seconds-elapsed)
	}
	return max(seconds/20, seconds-elapsed, elapsed-seconds)
}

// pairs keeps tasks on the site of a finished or running one that they are paired with.
type pairs struct {
	groups []int32
	homes  map[int32]string
}

func (l *Ledger) pairs() pairs {
	p := pairs{remainder.Groups(l.Graph), map[int32]string{}}
	for i, group := range p.groups {
		if t := &l.Tasks[i]; t.Active != nil && l.Platform.Site(t.Active.Site) != nil {
			p.homes[group] = t.Active.Site
		} else if t.Status == UpToDate && l.Platform.Site(t.Result.Site) != nil && p.homes[group] == "" {
			p.homes[group] = t.Result.Site
		}
	}
	for i, group := range p.groups {
		if home := p.homes[group]; l.Tasks[i].Left() && home != "" && !l.Allows(int32(i), l.Platform.Site(home)) {
			delete(p.homes, group)
		}
	}
	return p
}

// release frees the groups that their homes leave with no site, and reports whether there were any.
func (p pairs) release(l *Ledger, rest *workflow.Graph) bool {
	before := len(p.homes)
	if before == 0 {
		return false
	}
	for _, index := range model.TasksWithNoSite(rest, l.Platform) {
		task, _ := l.Graph.Task(rest.Workflow.Tasks[index].ID)
		delete(p.homes, p.groups[task])
	}
	return len(p.homes) < before
}

// narrower keeps each task at its group's home, and off the sites that are barred to it.
func (l *Ledger) narrower(p pairs) func(int32, *workflow.Task) {
	// The problem must then have a site that can no longer be used.
	stranded := slices.ContainsFunc(l.Tasks, func(t Task) bool { return t.Active != nil && l.Platform.Site(t.Active.Site) == nil })
	return func(task int32, rest *workflow.Task) {
		if p.groups != nil && p.homes[p.groups[task]] != "" {
			rest.Where = []string{p.homes[p.groups[task]]}
		} else if stranded || l.Closed != nil || l.Tasks[task].Barred != nil {
			rest.Where = []string{""} // no site has this name, and an empty list would mean all
			for i := range l.Platform.Sites {
				if site := &l.Platform.Sites[i]; l.Allows(task, site) {
					rest.Where = append(rest.Where, site.Name)
				}
			}
		}
	}
}
