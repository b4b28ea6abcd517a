package page

import (
	"slices"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/platform"
)

// usage is that of a site, or of all the members of a pool.
type usage struct {
	name string
	kind platform.Kind
	// members counts those on offer, and used those with any work.
	members, used, tasks int
	// on is from the first to be turned on to the last to end, and seconds is the sum of their times.
	on                    timeline.Period
	seconds, queued, cost float64
	// held and offered are amount × seconds, by supply.
	held, offered map[string]float64
}

func newUsage(name string, kind platform.Kind) *usage {
	return &usage{name: name, kind: kind, held: map[string]float64{}, offered: map[string]float64{}}
}

func (u *usage) add(site timeline.Site, tasks int, queued float64) {
	u.members++
	u.tasks += tasks
	u.queued += queued
	u.cost += site.Cost
	if site.On == nil {
		return
	}
	if u.used == 0 {
		u.on = *site.On
	}
	u.used++
	u.on = timeline.Period{From: min(u.on.From, site.On.From), Until: max(u.on.Until, site.On.Until)}
	u.seconds += site.On.Length()
	for _, supply := range site.Supplies {
		u.held[supply.Name] += supply.Held
		u.offered[supply.Name] += supply.Amount * site.On.Length()
	}
}

// usages lists the sites that have any work, and all the pools.
func usages(t *timeline.Timeline) (sites, pools []*usage) {
	tasks := make([]int, len(t.Sites))
	queued := make([]float64, len(t.Sites))
	for _, task := range t.Tasks {
		tasks[task.Site]++
		queued[task.Site] += task.Queued
	}
	works := workingSites(t)
	for i, site := range t.Sites {
		if works[i] {
			sites = append(sites, newUsage(site.Name, site.Kind))
			sites[len(sites)-1].add(site, tasks[i], queued[i])
		}
		if site.Pool == "" {
			continue
		}
		if len(pools) == 0 || pools[len(pools)-1].name != site.Pool {
			pools = append(pools, newUsage(site.Pool, site.Kind))
		}
		pools[len(pools)-1].add(site, tasks[i], queued[i])
	}
	return sites, pools
}

// workingSites marks those that run a task, or that a file reaches or leaves.
func workingSites(t *timeline.Timeline) []bool {
	works := each(t.Sites, func(site timeline.Site) bool { return site.Lanes+site.HopLanes > 0 })
	for _, hop := range t.Hops {
		works[hop.From] = true
	}
	return works
}

// hasUsage is false for a record of the first release, which has neither the sites' times nor their costs.
func hasUsage(t *timeline.Timeline) bool {
	return slices.ContainsFunc(t.Sites, func(site timeline.Site) bool { return site.On != nil })
}

// unusedNote leaves out the members of pools, which their pool's row counts.
func unusedNote(t *timeline.Timeline) string {
	var names []string
	works := workingSites(t)
	for i, site := range t.Sites {
		if !works[i] && site.Pool == "" {
			names = append(names, site.Name)
		}
	}
	if names == nil {
		return ""
	}
	return "Not used: " + report.Series(names) + "."
}

// mostSitesAtOnce is how many are listed in full. More are shown a page at a time, with a search.
const mostSitesAtOnce = 50

func (s *subject) machinesSection() Section {
	t := s.whole()
	sites, pools := usages(t)
	section := Section{Title: s.titleOfWhole("Machines"), Note: unusedNote(t)}
	if hasUsage(t) {
		section.Note = sentences("A machine is on from its boot to its last task or transfer.",
			"Its use is the share of its cores, over that time, that tasks hold.", section.Note)
	}
	if sites == nil {
		return section
	}
	counted := "tasks"
	if s.hasEnded() && len(t.Tasks) > len(s.happened) {
		counted = "attempts"
	}
	if pools != nil {
		columns := []Column{
			texts("pool", pools, func(u *usage) string { return u.name }),
			numbers("machines", Plain, pools, func(u *usage) float64 { return float64(u.used) }),
			numbers("on offer", Plain, pools, func(u *usage) float64 { return float64(u.members) }),
		}
		section.Grids = append(section.Grids, gridOf("Pools", append(columns, usageColumns(t, counted, pools)...)...))
	}
	columns := []Column{
		texts("site", sites, func(u *usage) string { return u.name }),
		texts("kind", sites, func(u *usage) string { return string(u.kind) }),
	}
	grid := gridOf("Sites", append(columns, usageColumns(t, counted, sites)...)...)
	grid.IsWhole = len(sites) <= mostSitesAtOnce
	section.Grids = append(section.Grids, grid)
	return section
}

func usageColumns(t *timeline.Timeline, counted string, rows []*usage) []Column {
	whileOn := func(figure func(*usage) float64) func(*usage) float64 {
		return func(u *usage) float64 {
			if u.used == 0 || u.kind == platform.Function || u.kind == platform.Store {
				return none
			}
			return figure(u)
		}
	}
	columns := []Column{
		numbers(counted, Plain, rows, func(u *usage) float64 { return float64(u.tasks) }),
		numbers("on from", Seconds, rows, whileOn(func(u *usage) float64 { return u.on.From })),
		numbers("until", Seconds, rows, whileOn(func(u *usage) float64 { return u.on.Until })),
		numbers("time on", Seconds, rows, whileOn(func(u *usage) float64 { return u.seconds })),
	}
	for _, supply := range supplyNames(t) {
		name := supply + " use"
		if supply == timeline.Cores {
			name = "use"
		}
		share := func(u *usage) float64 { return u.held[supply] / u.offered[supply] }
		columns = append(columns, numbers(name, Percent, rows, share))
	}
	columns = append(columns, numbers("in queue", Seconds, rows, func(u *usage) float64 { return orNone(u.queued) }))
	if hasUsage(t) {
		columns = append(columns, numbers("cost", Money, rows, func(u *usage) float64 { return u.cost }))
	}
	return columns
}

func supplyNames(t *timeline.Timeline) (names []string) {
	for _, site := range t.Sites {
		for _, supply := range site.Supplies {
			if !slices.Contains(names, supply.Name) {
				names = append(names, supply.Name)
			}
		}
	}
	return names
}
