package engine

import (
	"context"
	"math"

	"github.com/tierwise/tierwise/platform"
)

const (
	// shortWait is the seconds, besides its boot, for which a VM stays on in case there is more work.
	shortWait = 60
	// stopRetry is the seconds before a stop that has failed is tried again. A lost VM is tried first.
	stopRetry = 30
)

// vmUse is how a run is using a VM that has a stop command.
type vmUse struct {
	// calls counts those under way, and idleSince is when the last ended.
	calls     int
	idleSince float64
	// releasing is set while it is being stopped, and retryAt after that has failed.
	releasing bool
	retryAt   float64
}

// vmUses holds the VMs that have a stop command, by name.
type vmUses map[string]*vmUse

func newVMUses(p *platform.Platform) vmUses {
	uses := vmUses{}
	for _, site := range p.Sites {
		if site.Stop != "" {
			uses[site.Name] = &vmUse{}
		}
	}
	return uses
}

func (uses vmUses) enter(sites []string) {
	for _, site := range sites {
		u := uses[site]
		if u != nil {
			u.calls++
		}
	}
}

func (uses vmUses) leave(sites []string, now float64) {
	for _, site := range sites {
		u := uses[site]
		if u != nil {
			u.calls--
			u.idleSince = now
		}
	}
}

func (u *vmUse) mayRelease(now float64) bool { return u.calls == 0 && !u.releasing && now >= u.retryAt }

func (u *vmUse) released(now float64, err error) {
	u.releasing = false
	if err != nil {
		u.retryAt = now + stopRetry
	}
}

// listWork lists the steps for which each VM with a stop command is to stay on.
func (c *compiler) listWork() {
	for _, site := range c.platform.Sites {
		if site.Stop == "" {
			continue
		}
		last := math.Inf(-1)
		for _, s := range c.steps {
			if s.touches(site.Name) && s.inPlan() {
				last = max(last, s.planned.finish)
			}
		}
		for _, s := range c.steps {
			// Pending steps may want it again sooner than it could be brought back.
			mayAddWork := s.kind == readListing && c.graph.Workflow.Pending != nil
			if s.touches(site.Name) || mayAddWork && s.planned.start < last+site.Boot+shortWait {
				c.work[site.Name] = append(c.work[site.Name], s)
			}
		}
	}
}

// hasWork reports whether any of the steps that keep a VM on is yet to end.
func (st *stage) hasWork(site string) bool {
	work := st.work[site]
	for len(work) > 0 && work[0].state != pending && work[0].state != active {
		work = work[1:]
	}
	st.work[site] = work
	return len(work) > 0
}

// switched reports whether a site has a stop command.
func (f *follower) switched(site string) bool { return f.vms[site] != nil }

// isOn reports whether a VM with a stop command is on, and is not being stopped.
func (f *follower) isOn(site string) bool {
	u := f.fleet.Uptime(site)
	return u.On && !u.Stopping
}

// releaseIdle stops each VM that is on and has no work left, whatever has turned it on.
func (f *follower) releaseIdle(ctx context.Context) {
	for site, use := range f.vms {
		if use.mayRelease(f.now()) && !f.mayNeed(ctx, site) && f.isOn(site) {
			use.releasing = true
			f.start(ctx, &step{kind: releaseSite, site: site, planned: afterPlan})
		}
	}
}

// mayNeed reports whether a VM that has no call under way is likely to get one.
func (f *follower) mayNeed(ctx context.Context, site string) bool {
	switch {
	case f.ending, ctx.Err() != nil, f.lost[site] != nil, f.tooCostly(site):
		return false
	case f.outdated: // the next plan will tell, but it may have to wait for a long task
		return f.now() < f.vms[site].idleSince+f.platform.Site(site).Boot+shortWait
	}
	return f.stage.hasWork(site)
}

// release has a VM drop its records of jobs, and stops it. Neither a failure nor Ctrl-C ends this.
func (f *follower) release(ctx context.Context, site string, jobs []string) error {
	ctx = context.WithoutCancel(ctx)
	forgetting, cancel := f.guard.untilCut(ctx)
	defer cancel()
	forgetting, cancel = context.WithTimeout(forgetting, tidyLimit)
	defer cancel()
	_ = f.fleet.Forget(forgetting, site, jobs) // records only take up room
	return f.fleet.Release(ctx, site)
}
