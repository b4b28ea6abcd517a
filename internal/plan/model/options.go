package model

import (
	"slices"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Option is one way to run a task: a site and a share of its cores.
type Option struct {
	Site  int32
	Share float64
	// Seconds is how long the task holds the share; for a function, the length of a warm call.
	Seconds float64
	// Energy and Cost are what the choice adds whatever else the plan does.
	Energy, Cost float64
}

// OptionRange gives the indexes in Options of a task's options: from first, below end.
func (p *Problem) OptionRange(task int32) (first, end int32) {
	return p.firstOption[task], p.firstOption[task+1]
}

// OptionsOf returns a task's options.
func (p *Problem) OptionsOf(task int32) []Option {
	return p.Options[p.firstOption[task]:p.firstOption[task+1]]
}

// OptionAt returns the index of a task's largest share on a site, or None when it cannot run there.
func (p *Problem) OptionAt(task, site int32) int32 {
	first, end := p.OptionRange(task)
	// Most tasks have one option a site, which puts it at or just below this index.
	i := min(first+site, end-1)
	for i+1 < end && p.Options[i+1].Site <= site {
		i++
	}
	for i > first && p.Options[i].Site > site {
		i--
	}
	if p.Options[i].Site != site {
		return None
	}
	return i
}

// fullShare is the most cores that a task can use on a site, tiers aside.
func fullShare(t *workflow.Task, s *Site) float64 {
	if s.CallBased {
		return s.Cores
	}
	return min(t.MaxCores(), s.Cores)
}

// computing fills in a task's seconds of computing on every site when it has all its cores.
func (c *compiler) computing(task int32, seconds []float64) {
	t := c.Task(task)
	base := t.BaseRuntime()
	for i := range c.Sites {
		seconds[i] = base / c.Sites[i].Speed
	}
	// As in Task.SecondsOn, a site's own name comes before its pool's, and the first mention counts.
	for _, on := range slices.Backward(t.RuntimeOn) {
		for _, site := range c.sitesByPool[on.Site] {
			seconds[site] = on.Seconds
		}
	}
	for _, on := range slices.Backward(t.RuntimeOn) {
		if site, ok := c.siteByName[on.Site]; ok {
			seconds[site] = on.Seconds
		}
	}
}

func slowdown(t *workflow.Task, share float64) float64 { return max(1, t.MaxCores()/share) }

// staging is the seconds that a call spends on moving files to or from the store.
func (p *Problem) staging(files []int32, s *Site, rate float64) float64 {
	if len(files) == 0 {
		return 0
	}
	return s.Latency + p.bytesOf(files)/rate
}

func (p *Problem) bytesOf(files []int32) (bytes float64) {
	for _, file := range files {
		bytes += p.Graph.Files[file].Size
	}
	return bytes
}

// option prices a task on a site with a share, given its computing there with all its cores.
func (p *Problem) option(task, site int32, share, atFullCores float64) Option {
	t := p.Task(task)
	s := &p.Sites[site]
	computing := atFullCores * slowdown(t, share)
	o := Option{Site: site, Share: share, Seconds: s.Startup + computing}
	switch {
	case s.CallBased:
		store := p.Sites[p.Store]
		o.Seconds += p.staging(p.Graph.Inputs(task), s, min(s.Down, store.Up))
		o.Seconds += p.staging(p.Graph.Outputs(task), s, min(s.Up, store.Down))
		o.Cost = s.Price.PerCall + s.callRate()*o.Seconds
		if p.PerTask {
			o.Cost = s.Price.PerCall + s.Price.PerGBSecond*t.Memory/platform.GB*computing
		}
	case p.PerTask:
		o.Cost = (s.Price.PerHour + s.Price.PerCoreHour*share) * o.Seconds / 3600
	default:
		o.Cost = s.Price.PerCoreHour * share * o.Seconds / 3600
	}
	switch {
	case p.Device == None:
	case p.PerTask && site == p.Device:
		o.Energy = s.Power.Busy * computing
	case p.PerTask:
		o.Energy = p.Sites[p.Device].Power.Idle * computing
	case site == p.Device:
		o.Energy = (s.Power.Busy - s.Power.Idle) * share * o.Seconds / s.Cores
	}
	return o
}

// appendOptions adds an option for each useful share of a site. Of the tiers that give a task all its
// cores, only the smallest is useful.
func (c *compiler) appendOptions(to []Option, task, site int32, atFullCores float64) []Option {
	t := c.Task(task)
	s := &c.Sites[site]
	if len(s.Tiers) == 0 {
		return append(to, c.option(task, site, fullShare(t, s), atFullCores))
	}
	for below := 0.0; below < t.MaxCores(); {
		next := platform.Unlimited
		for _, tier := range s.Tiers {
			if tier > below {
				next = min(next, tier)
			}
		}
		if next == platform.Unlimited {
			break
		}
		to = append(to, c.option(task, site, next, atFullCores))
		below = next
	}
	return to
}

// compileOptions lists each task's options on the sites where it may run.
func (c *compiler) compileOptions() error {
	var errs errlist.List
	seconds := make([]float64, len(c.Sites))
	c.firstOption = make([]int32, c.Tasks()+1)
	workers := 0
	for i := range c.Sites {
		if c.Sites[i].works {
			workers++
		}
	}
	c.Options = make([]Option, 0, c.Tasks()*workers)
	for task := range int32(c.Tasks()) {
		c.computing(task, seconds)
		for site := range int32(len(c.Sites)) {
			switch c.eligibility.Check(task, site) {
			case Accepted:
				c.Options = c.appendOptions(c.Options, task, site, seconds[site])
			case PastTimeoutIfCold:
				c.hasWarmOnlyCalls = true
			}
		}
		c.firstOption[task+1] = int32(len(c.Options))
		if c.firstOption[task+1] == c.firstOption[task] {
			errs.AddLazily(func() error { return c.noSiteError(task) })
		}
	}
	return errs.Err()
}
