package model

import (
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// home is the site that the reference time is taken on: the device if it has cores, else the
// first worker by name.
func (p *Problem) home() int32 {
	if p.Device != None && p.Sites[p.Device].Works() {
		return p.Device
	}
	home := None
	for i, s := range p.Sites {
		if s.Works() && (home == None || s.Name < p.Sites[home].Name) {
			home = int32(i)
		}
	}
	return home
}

// listPrice is what a task's computing costs on a site that is paid for only while it is used.
func (p *Problem) listPrice(s *Site, share, computing float64) float64 {
	if s.IsFunction {
		return s.Price.PerCall + s.callRate()*computing
	}
	rent := s.Price.PerHour
	if !p.PerTask {
		rent *= share / s.Cores
	}
	return (rent + s.Price.PerCoreHour*share) * computing / 3600
}

// reference works out the scale of each figure from the problem alone.
func (p *Problem) reference() schedule.Figures {
	home := p.home()
	siteIndex := p.siteIndexes()
	seconds := make([]float64, len(p.Sites))
	bills := make([]float64, len(p.Sites))
	ends := make([]float64, p.Tasks())
	var computingSum, coreSeconds float64
	for _, task := range p.Graph.Order {
		t := p.Task(task)
		p.computing(task, siteIndex, seconds)
		for i := range p.Sites {
			s := &p.Sites[i]
			if !s.Works() {
				continue
			}
			share := fullShare(t, s)
			computing := seconds[i] * slowdown(t, share)
			bills[i] += p.listPrice(s, share, computing)
			if int32(i) == home {
				for _, parent := range p.Graph.Parents(task) {
					ends[task] = max(ends[task], ends[parent])
				}
				ends[task] += computing
				computingSum += computing
				coreSeconds += computing * share
			}
		}
	}
	cores := p.Sites[home].Cores
	if p.Sites[home].IsFunction {
		cores *= float64(p.Sites[home].Concurrency)
	}
	ref := schedule.Figures{
		Time: max(slices.Max(ends), coreSeconds/cores),
		Cost: slices.Max(bills) + p.referenceEgress(),
	}
	if p.Device != None {
		if !p.PerTask {
			computingSum = ref.Time
		}
		ref.Energy = p.Sites[p.Device].Power.Busy * computingSum
	}
	return ref
}

func (p *Problem) referenceEgress() float64 {
	var dearest, fromDevice, cost float64
	for _, s := range p.Sites {
		dearest = max(dearest, s.Price.PerGBOut)
	}
	if p.Device != None {
		fromDevice = p.Sites[p.Device].Price.PerGBOut
	}
	for file, f := range p.Graph.Files {
		if f.Result {
			cost += dearest * f.Size / platform.GB
		}
		if f.Producer == workflow.None && len(p.Graph.Readers(int32(file))) > 0 {
			cost += fromDevice * f.Size / platform.GB
		}
	}
	return cost
}
