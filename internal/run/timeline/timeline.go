// Package timeline lays a plan or a run out to be looked at: in lanes, with its critical path, and
// with where its time, energy and money go.
package timeline

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Timeline is a plan, or what a run did. Times are seconds from its start.
type Timeline struct {
	schedule.Figures
	Sites []Site `json:"sites"`
	// Tasks has a row for each attempt. Tasks and Hops are by start.
	Tasks    []Task   `json:"tasks"`
	Hops     []Hop    `json:"hops"`
	Graph    Graph    `json:"graph"`
	Spending Spending `json:"spending"`
}

// Site has the use of a site, and counts the lanes of its tasks and of the hops that reach it.
type Site struct {
	Name     string        `json:"name"`
	Pool     string        `json:"pool,omitempty"`
	Kind     platform.Kind `json:"kind"`
	Lanes    int           `json:"lanes"`
	HopLanes int           `json:"hop_lanes"`
	// IsStandIn marks a process on the device, whose prices nobody is charged.
	IsStandIn bool `json:"stand_in,omitempty"`
	// On is nil for a site with no work. Cost is its share of the whole.
	On       *Period  `json:"on,omitempty"`
	Cost     float64  `json:"cost,omitempty"`
	Supplies []Supply `json:"supplies,omitempty"`
}

// PoolOrName is the name under which the site stands in the platform file.
func (s Site) PoolOrName() string { return cmp.Or(s.Pool, s.Name) }

// Bar is a stretch of one lane. Site is an index.
type Bar struct {
	Site     int     `json:"site"`
	Lane     int     `json:"lane,omitempty"`
	Start    float64 `json:"start"`
	Finish   float64 `json:"finish"`
	Critical bool    `json:"critical,omitempty"`
}

// Task is one attempt.
type Task struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Bar
	Cores float64 `json:"cores"`
	// Cold is the part of it that the model puts down to a cold start.
	Cold float64 `json:"cold,omitempty"`
	// Queued is the part of it that it waited in a cluster's queue.
	Queued float64   `json:"queued,omitempty"`
	Holds  []Holding `json:"holds,omitempty"`
	// State is "" for success, and else Failed, Stopped or Running.
	State string `json:"state,omitempty"`
}

// Holding is an amount of a named resource.
type Holding struct {
	Name   string  `json:"name"`
	Amount float64 `json:"amount"`
}

// The states of an attempt that has not succeeded. A Stopped one was cancelled, or lost with its site.
const Failed, Stopped, Running = "failed", "stopped", "running"

// Hop is one transfer, to the site of its bar.
type Hop struct {
	File string `json:"file"`
	From int    `json:"from"`
	Bar
	Bytes float64 `json:"bytes"`
}

// Source is what a timeline is made from. Rows and hops that the graph or the platform lack are left out.
type Source struct {
	Graph    *workflow.Graph
	Platform *platform.Platform
	Figures  schedule.Figures
	Rows     []schedule.Placement
	Hops     []schedule.Transfer
	// Ends has an entry for each row of a run. It is nil for a plan.
	Ends []End
	// Rents is what a run has paid for the time of each VM. It is nil for a plan.
	Rents map[string]float64
}

// End is how an attempt went. Its fields are as in Task.
type End struct {
	State  string
	Queued float64
}

// OfPlan lays out a plan. The graph and the platform must have its estimates.
func OfPlan(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) *Timeline {
	return Of(Source{Graph: g, Platform: p, Figures: plan.Figures, Rows: plan.Tasks, Hops: plan.Transfers})
}

// builder is a timeline with its source and its DecisiveRows.
type builder struct {
	*Timeline
	Source
	decisive map[string]*Task
}

// Of lays out a timeline, all but its Graph.
func Of(s Source) *Timeline {
	t := &Timeline{Figures: s.Figures, Tasks: []Task{}, Hops: []Hop{}}
	sites := map[string]int{}
	for i, site := range s.Platform.Sites {
		sites[site.Name] = i
		t.Sites = append(t.Sites, Site{Name: site.Name, Pool: site.Pool, Kind: site.Kind, IsStandIn: site.Reach.Local})
	}
	b := &builder{Timeline: t, Source: s}
	b.addTasks(sites)
	b.addHops(sites)
	t.pack(s.Platform)
	b.markCritical()
	b.findOnTimes()
	b.countSupplies()
	t.Spending = b.spending()
	return t
}

// addTasks is given each site's index.
func (b *builder) addTasks(sites map[string]int) {
	g := b.Source.Graph
	for i, row := range b.Rows {
		task, hasTask := g.Task(row.ID)
		site, hasSite := sites[row.Site]
		if !hasTask || !hasSite {
			continue
		}
		stated := &g.Workflow.Tasks[task]
		end := b.endOf(i, &b.Platform.Sites[site])
		attempt := Task{ID: row.ID, Kind: stated.KindName(), Cores: row.Cores, State: end.State, Queued: end.Queued}
		attempt.Bar = Bar{Site: site, Start: row.Start, Finish: row.Finish}
		for _, held := range stated.Resources {
			attempt.Holds = append(attempt.Holds, Holding(held))
		}
		b.Tasks = append(b.Tasks, attempt)
	}
	slices.SortStableFunc(b.Tasks, func(x, y Task) int { return cmp.Compare(x.Start, y.Start) })
	b.decisive = b.DecisiveRows()
}

// DecisiveRows gives, by id, the attempt that succeeded or else the last. A second copy may have lost to the first.
func (t *Timeline) DecisiveRows() map[string]*Task {
	rows := make(map[string]*Task, len(t.Tasks))
	for i := range t.Tasks {
		attempt := &t.Tasks[i]
		if earlier := rows[attempt.ID]; earlier == nil || earlier.State != "" || attempt.State == "" {
			rows[attempt.ID] = attempt
		}
	}
	return rows
}

// endOf takes a plan to expect a cluster's startup as the wait in its queue.
func (b *builder) endOf(row int, site *platform.Site) End {
	switch {
	case b.Ends != nil:
		return b.Ends[row]
	case site.QueuesTasks():
		return End{Queued: site.Startup}
	}
	return End{}
}

func (b *builder) addHops(sites map[string]int) {
	g := b.Source.Graph
	byStart := func(x, y schedule.Transfer) int { return cmp.Compare(x.Start, y.Start) }
	for _, hop := range slices.SortedStableFunc(slices.Values(b.Source.Hops), byStart) {
		file, hasFile := g.File(hop.File)
		from, hasFrom := sites[hop.From]
		to, hasTo := sites[hop.To]
		if !hasFile || !hasFrom || !hasTo {
			continue
		}
		bar := Bar{Site: to, Start: hop.Start, Finish: hop.Finish}
		b.Timeline.Hops = append(b.Timeline.Hops, Hop{File: hop.File, From: from, Bytes: g.Files[file].Size, Bar: bar})
	}
}
