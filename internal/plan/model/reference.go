package model

import (
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// home is the site that the reference time is taken on: the device if it has cores, else the
// first worker by name.
func (c *compiler) home() int32 {
	if c.Device != None && c.Sites[c.Device].Works() {
		return c.Device
	}
	home := None
	for i, s := range c.Sites {
		if s.Works() && (home == None || s.Name < c.Sites[home].Name) {
			home = int32(i)
		}
	}
	return home
}

// listPrice is what a task's computing costs on a site that is paid for only while it is used.
func (c *compiler) listPrice(s *Site, share, computing float64) float64 {
	if s.CallBased {
		return s.Price.PerCall + s.callRate()*computing
	}
	rent := s.Price.PerHour
	if !c.PerTask {
		rent *= share / s.Cores
	}
	return (rent + s.Price.PerCoreHour*share) * computing / 3600
}

// reference works out the scale of each figure from the problem alone.
func (c *compiler) reference() schedule.Figures {
	home := c.home()
	seconds := make([]float64, len(c.Sites))
	bills := make([]float64, len(c.Sites))
	ends := make([]float64, c.Tasks())
	var computingSum, coreSeconds float64
	for _, task := range c.Graph.Order {
		t := c.Task(task)
		c.computing(task, seconds)
		for i := range c.Sites {
			s := &c.Sites[i]
			if !s.works {
				continue
			}
			share := fullShare(t, s)
			computing := seconds[i] * slowdown(t, share)
			bills[i] += c.listPrice(s, share, computing)
			if int32(i) == home {
				for _, parent := range c.Graph.Parents(task) {
					ends[task] = max(ends[task], ends[parent])
				}
				ends[task] += computing
				computingSum += computing
				coreSeconds += computing * share
			}
		}
	}
	cores := c.Sites[home].Cores
	if c.Sites[home].CallBased {
		cores *= float64(c.Sites[home].Concurrency)
	}
	ref := schedule.Figures{
		Time: max(slices.Max(ends), coreSeconds/cores),
		Cost: slices.Max(bills) + c.referenceEgress(),
	}
	if c.Device != None {
		if !c.PerTask {
			computingSum = ref.Time
		}
		ref.Energy = c.Sites[c.Device].Power.Busy * computingSum
	}
	return ref
}

// referenceEgress is the price of sending the supplied files out and of bringing the results back.
func (c *compiler) referenceEgress() float64 {
	var highest, fromDevice, cost float64
	for _, s := range c.Sites {
		highest = max(highest, s.Price.PerGBOut)
	}
	if c.Device != None {
		fromDevice = c.Sites[c.Device].Price.PerGBOut
	}
	for file, f := range c.Graph.Files {
		if f.Result {
			cost += highest * f.Size / platform.GB
		}
		if f.Producer == workflow.None && len(c.Graph.Readers(int32(file))) > 0 {
			cost += fromDevice * f.Size / platform.GB
		}
	}
	return cost
}
