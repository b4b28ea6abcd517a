package timeline

import (
	"math"
	"slices"
	"time"

	"github.com/tierwise/tierwise/platform"
)

// Period is a stretch of time.
type Period struct {
	From  float64 `json:"from"`
	Until float64 `json:"until"`
}

// Length is in seconds.
func (p Period) Length() float64 { return p.Until - p.From }

// Cores is the name of the supply that every machine has.
const Cores = "cores"

// Supply is something that a machine has, such as its cores or its GPUs.
type Supply struct {
	Name   string  `json:"name"`
	Amount float64 `json:"amount"`
	// Held is the sum of amount × seconds over its tasks.
	Held float64 `json:"held"`
}

// findOnTimes gives each site with any work the time from when it is turned on to its last task or hop.
func (b *builder) findOnTimes() {
	occupy := func(site int, bar Bar) {
		s := &b.Sites[site]
		if s.On == nil {
			s.On = &Period{From: math.Inf(1)}
		}
		s.On.From = min(s.On.From, bar.Start)
		s.On.Until = max(s.On.Until, bar.Finish)
	}
	for _, t := range b.Tasks {
		occupy(t.Site, t.Bar)
	}
	for _, hop := range b.Timeline.Hops {
		occupy(hop.Site, hop.Bar)
		occupy(hop.From, hop.Bar)
	}
	for i, s := range b.Sites {
		switch site := &b.Platform.Sites[i]; {
		case s.On == nil:
		case site.IsDevice():
			*s.On = Period{Until: max(b.Time, s.On.Until)}
		case site.StartsOnDemand():
			s.On.From = max(0, s.On.From-site.Boot)
		case site.Kind == platform.VM:
			s.On.From = min(s.On.From, b.billedFrom(site, s.On.Until))
		}
	}
}

// billedFrom is 0 for a VM that is always on, unless a run came to need it only with a later plan.
func (b *builder) billedFrom(site *platform.Site, until float64) float64 {
	if b.Rents == nil || site.Price.PerHour == 0 {
		return 0
	}
	return max(0, until-b.Rents[site.Name]/site.Price.PerHour*time.Hour.Seconds())
}

// countSupplies adds up what the tasks hold of each machine. One that waits in a queue holds nothing.
func (b *builder) countSupplies() {
	for i := range b.Sites {
		site := &b.Platform.Sites[i]
		if b.Sites[i].On == nil || site.RunsCalls() || !site.Works() {
			continue
		}
		supplies := []Supply{{Name: Cores, Amount: site.Cores}}
		for _, offered := range site.Resources {
			supplies = append(supplies, Supply{Name: offered.Name, Amount: offered.Amount})
		}
		b.Sites[i].Supplies = slices.DeleteFunc(supplies, func(s Supply) bool {
			return s.Amount == 0 || s.Amount == platform.Unlimited
		})
	}
	for _, t := range b.Tasks {
		supplies := b.Sites[t.Site].Supplies
		for i := range supplies {
			supplies[i].Held += t.amountOf(supplies[i].Name) * (t.Finish - t.Start - t.Queued)
		}
	}
}

func (t *Task) amountOf(supply string) float64 {
	if supply == Cores {
		return t.Cores
	}
	for _, held := range t.Holds {
		if held.Name == supply {
			return held.Amount
		}
	}
	return 0
}
