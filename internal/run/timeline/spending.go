package timeline

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// Spending splits each figure into parts that sum to it. Time goes by the critical path, and energy
// by the model.
type Spending struct {
	Time   []Part `json:"time"`
	Energy []Part `json:"energy"`
	Cost   []Part `json:"cost"`
}

// Part is an amount with its cause. Site is an index, or NoSite.
type Part struct {
	Name  string  `json:"name"`
	Site  int     `json:"site"`
	Value float64 `json:"value"`
}

// NoSite marks a part that belongs to none.
const NoSite = -1

// notable drops the parts that are no more than rounding.
func notable(parts []Part) []Part {
	total := 0.0
	for _, part := range parts {
		total += part.Value
	}
	return slices.DeleteFunc(parts, func(part Part) bool { return !(part.Value > 1e-6*total) })
}

func (b *builder) spending() Spending {
	money := b.moneySpent()
	for _, part := range money {
		b.Sites[part.Site].Cost += max(0, part.Value)
	}
	return Spending{
		Time:   notable(summedByName(b.timeSpent())),
		Energy: notable(b.energySpent()),
		Cost:   notable(summedByName(money)),
	}
}

// summedByName makes one part of those that the members of a pool have alike. It has the first one's site.
func summedByName(parts []Part) (sums []Part) {
	index := map[string]int{}
	for _, part := range parts {
		if i, isListed := index[part.Name]; isListed {
			sums[i].Value += part.Value
			continue
		}
		index[part.Name] = len(sums)
		sums = append(sums, part)
	}
	return sums
}

func (b *builder) timeSpent() (parts []Part) {
	for i, site := range b.Sites {
		parts = append(parts, Part{Name: "tasks on " + site.PoolOrName(), Site: i})
	}
	var cold, queued, moving, busy float64
	for _, t := range b.Tasks {
		if t.Critical {
			parts[t.Site].Value += t.Finish - t.Start - t.Cold - t.Queued
			queued += t.Queued
			cold += t.Cold
			busy = busy + t.Finish - t.Start
		}
	}
	for _, hop := range b.Timeline.Hops {
		if hop.Critical {
			moving += hop.Finish - hop.Start
		}
	}
	return append(parts,
		Part{"cold starts", NoSite, cold},
		Part{"waiting in a queue", NoSite, queued},
		Part{"transfers", NoSite, moving},
		Part{"booting and waiting", NoSite, b.Time - busy - moving})
}

// energySpent measures the energy with one kind of draw added at a time. The differences are the parts,
// because the model is linear in the device's watts.
func (b *builder) energySpent() []Part {
	device := b.Platform.Only(platform.Device)
	if device == nil || device.Power == (platform.Power{}) {
		return nil
	}
	p := *b.Platform
	p.Sites = slices.Clone(p.Sites)
	with := func(power platform.Power) float64 {
		p.Only(platform.Device).Power = power
		return checker.Measure(b.Source.Graph, &p, b.Rows, b.Source.Hops).Energy
	}
	watts := device.Power
	idle := with(platform.Power{Idle: watts.Idle, Busy: watts.Idle, Transfer: watts.Idle})
	working := with(platform.Power{Idle: watts.Idle, Busy: watts.Busy, Transfer: watts.Idle})
	own := slices.IndexFunc(p.Sites, func(s platform.Site) bool { return s.IsDevice() })
	return []Part{
		{"being on", NoSite, idle},
		{"computing", own, working - idle},
		{"transfers", NoSite, with(watts) - working},
	}
}

func (b *builder) moneySpent() (parts []Part) {
	p := b.Platform
	tasks := make([]float64, len(p.Sites))
	egress := make([]float64, len(p.Sites))
	for _, t := range b.Tasks {
		if p.Sites[t.Site].Price != (platform.Price{}) {
			task, _ := b.Source.Graph.Task(t.ID)
			row := schedule.Placement{Site: p.Sites[t.Site].Name, Cores: t.Cores, Start: t.Start, Finish: t.Finish}
			tasks[t.Site] += checker.TaskCost(p, &b.Source.Graph.Workflow.Tasks[task], row)
		}
	}
	for _, hop := range b.Timeline.Hops {
		if p.Sites[hop.From].Price.PerGBOut > 0 {
			egress[hop.From] += checker.HopCost(p, p.Sites[hop.From].Name, p.Sites[hop.Site].Name, hop.Bytes)
		}
	}
	// What is left of the cost is rent. It is shared out by what each VM was billed, or for a plan by the model, so
	// that the parts add up even if a run has paid for a hop that broke.
	rent := b.Cost
	rents := b.rents()
	for i := range p.Sites {
		rent = rent - tasks[i] - egress[i]
	}
	fullRent := floats.Sum(rents)
	for i := range p.Sites {
		name := p.Sites[i].PoolOrName()
		if fullRent > 0 {
			parts = append(parts, Part{"renting " + name, i, rent * rents[i] / fullRent})
		}
		parts = append(parts, Part{"tasks on " + name, i, tasks[i]})
		parts = append(parts, Part{"data out of " + name, i, egress[i]})
	}
	return parts
}

// rents gives what each site costs by the hour: as billed for a run, and for a plan by the time that it is on.
func (b *builder) rents() []float64 {
	rents := make([]float64, len(b.Sites))
	for i, site := range b.Sites {
		switch price := b.Platform.Sites[i].Price; {
		case b.Rents != nil:
			rents[i] = b.Rents[site.Name]
		case site.On != nil:
			rents[i] = price.PerHour * max(site.On.Length(), price.Minimum) / time.Hour.Seconds()
		}
	}
	return rents
}
