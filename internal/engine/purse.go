package engine

import (
	"github.com/tierwise/tierwise/internal/checker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// purse adds up what a run has cost.
type purse struct {
	// settled is the price of the attempts and hops that have ended, and of the stints that have.
	settled float64
	stints  map[string]*stint
}

// A stint is a stretch for which a VM is rented: from the plan that first needs it to its last
// work, or to its release.
type stint struct{ since, until float64 }

func (f *follower) rentOf(site string) float64 {
	if s := f.platform.Site(site); s != nil && f.platform.Accounting != platform.PerTask {
		return s.Price.PerHour / 3600
	}
	return 0
}

// hire opens the stint of a VM that a step is about to use, or ends that of one it releases.
func (f *follower) hire(s *step) {
	switch {
	case s.kind == releaseSite && f.timed[s.site]: // else it must come up before it can be stopped
		f.dismiss(s.site)
	case !s.windsDown() && f.stints[s.site] == nil && f.rentOf(s.site) > 0:
		f.stints[s.site] = &stint{f.stage.begins, f.stage.begins}
	}
}

func (f *follower) dismiss(site string) {
	if open := f.stints[site]; open != nil {
		f.settled += f.rentOf(site) * (f.now() - open.since)
		delete(f.stints, site)
	}
}

func (f *follower) pay(cost, until float64, sites ...string) {
	f.settled += cost
	for _, site := range sites {
		if open := f.stints[site]; open != nil {
			open.until = max(open.until, until)
		}
	}
}

// priceOf is what a step costs if it lasts so long, rent aside.
func (f *follower) priceOf(s *step, seconds float64) float64 {
	switch {
	case s.holdsCores():
		return checker.TaskCost(f.platform, f.taskOf(s), schedule.Placement{Site: s.site, Cores: s.cores, Finish: seconds})
	case s.kind == moveFile && s.file.Node != nil && s.file.Content != nil:
		return checker.HopCost(f.platform, s.from, s.site, float64(s.file.Content.Size))
	}
	return 0
}

// costAt is the run's cost if all active steps end at one time.
func (f *follower) costAt(end float64) float64 {
	return f.costIf(func(*step) float64 { return end })
}

// costIf is the run's cost if each active step ends at the time given for it.
func (f *follower) costIf(end func(*step) float64) float64 {
	cost, until := f.settled, map[string]float64{}
	for s := range f.active {
		if !s.windsDown() {
			at := end(s)
			cost, until[s.site], until[s.from] = cost+f.priceOf(s, at-s.actual.start), max(until[s.site], at), max(until[s.from], at)
		}
	}
	for _, site := range f.platform.Sites {
		if open := f.stints[site.Name]; open != nil {
			last := max(open.until, until[site.Name])
			if site.Stop != "" && len(f.active) > 0 { // it is on, and so is paid for while it waits
				last = max(last, end(&step{}))
			}
			cost += f.rentOf(site.Name) * (last - open.since)
		}
	}
	return cost
}
