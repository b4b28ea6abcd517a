package model

import (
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
	if s.IsFunction {
		return s.Cores
	}
	return min(t.MaxCores(), s.Cores)
}

// computing returns a task's seconds of computing on every site when it has all its cores.
func (p *Problem) computing(task int32, siteIndex map[string]int32, seconds []float64) {
	t := p.Task(task)
	base := t.BaseRuntime()
	for i := range p.Sites {
		seconds[i] = base / p.Sites[i].Speed
	}
	for _, on := range t.RuntimeOn {
		if site, ok := siteIndex[on.Site]; ok {
			seconds[site] = on.Seconds
		}
	}
}

func (p *Problem) siteIndexes() map[string]int32 {
	index := make(map[string]int32, len(p.Sites))
	for i, s := range p.Sites {
		index[s.Name] = int32(i)
	}
	return index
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
	case s.IsFunction:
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

// appendOptions adds the useful shares of a site. Of the tiers that give a task all its cores,
// only the smallest is.
func (p *Problem) appendOptions(to []Option, task, site int32, atFullCores float64) []Option {
	t := p.Task(task)
	s := &p.Sites[site]
	if len(s.Tiers) == 0 {
		return append(to, p.option(task, site, fullShare(t, s), atFullCores))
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
		to = append(to, p.option(task, site, next, atFullCores))
		below = next
	}
	return to
}

// admits is ownRefusal for compiling: it notes whether Relaxed would have more to offer.
func (p *Problem) admits(task, site int32, atFullCores float64) bool {
	refusal := p.ownRefusal(task, site, atFullCores)
	p.distrusted = p.distrusted || refusal == PastTimeoutIfCold
	return refusal == Accepted
}

// Relaxed returns the problem with every option that a valid plan could take, which is what a
// lower bound must cover. It is not fit to be evaluated.
func (p *Problem) Relaxed() *Problem {
	if !p.distrusted {
		return p
	}
	q := *p
	q.trustWarmth = true
	_ = q.compileOptions() // it found an option for every task before, and now finds more
	return &q
}

// compileOptions lists each task's options, leaving out sites that any task paired with it refuses.
func (p *Problem) compileOptions() error {
	sites := len(p.Sites)
	siteIndex := p.siteIndexes()
	seconds := make([]float64, sites)
	barred := make([]bool, p.Groups.Len()*sites)
	for group := range p.Groups.Len() {
		for _, task := range p.Groups.At(int32(group)) {
			p.computing(task, siteIndex, seconds)
			for site := range sites {
				if !p.admits(task, int32(site), seconds[site]) {
					barred[group*sites+site] = true
				}
			}
		}
	}
	var errs errlist.List
	p.firstOption = make([]int32, p.Tasks()+1)
	p.Options = make([]Option, 0, p.Tasks()*sites)
	for task := range int32(p.Tasks()) {
		p.computing(task, siteIndex, seconds)
		for site := range int32(sites) {
			if group := p.Group[task]; group != None && barred[int(group)*sites+int(site)] {
				continue
			}
			if p.admits(task, site, seconds[site]) {
				p.Options = p.appendOptions(p.Options, task, site, seconds[site])
			}
		}
		p.firstOption[task+1] = int32(len(p.Options))
		if p.firstOption[task+1] == p.firstOption[task] {
			errs.AddLazily(func() error { return p.homeless(task) })
		}
	}
	return errs.Err()
}
