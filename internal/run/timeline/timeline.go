// Package timeline lays a plan or a run out to be looked at: in lanes, with its critical path, and
// with where its time, energy and money go.
package timeline

import (
	"cmp"
	"container/heap"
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

// Site counts the lanes of a site's tasks, and of the hops that reach it.
type Site struct {
	Name     string        `json:"name"`
	Kind     platform.Kind `json:"kind"`
	Lanes    int           `json:"lanes"`
	HopLanes int           `json:"hop_lanes"`
}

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
	// State is "" for success, and else Failed or Running.
	State string `json:"state,omitempty"`
}

// The states of an attempt that has not succeeded.
const Failed, Running = "failed", "running"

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
	// Unfinished holds the ids of the tasks whose last row is no success.
	Unfinished map[string]bool
}

// OfPlan lays out a plan. The graph and the platform must have its estimates.
func OfPlan(g *workflow.Graph, p *platform.Platform, plan *schedule.Plan) *Timeline {
	return Of(Source{Graph: g, Platform: p, Figures: plan.Figures, Rows: plan.Tasks, Hops: plan.Transfers})
}

// builder is a timeline, with each task's last row in it or -1.
type builder struct {
	*Timeline
	Source
	lastRow []int
}

// Of lays out a timeline.
func Of(s Source) *Timeline {
	t := &Timeline{Figures: s.Figures, Tasks: []Task{}, Hops: []Hop{}}
	sites := map[string]int{}
	for i, site := range s.Platform.Sites {
		sites[site.Name] = i
		t.Sites = append(t.Sites, Site{Name: site.Name, Kind: site.Kind})
	}
	b := &builder{Timeline: t, Source: s, lastRow: slices.Repeat([]int{-1}, len(s.Graph.Workflow.Tasks))}
	for _, row := range slices.SortedStableFunc(slices.Values(s.Rows), func(a, b schedule.Placement) int { return cmp.Compare(a.Start, b.Start) }) {
		task, known := s.Graph.Task(row.ID)
		site, there := sites[row.Site]
		if !known || !there {
			continue
		}
		if earlier := b.lastRow[task]; earlier >= 0 {
			t.Tasks[earlier].State = Failed
		}
		b.lastRow[task] = len(t.Tasks)
		t.Tasks = append(t.Tasks, Task{ID: row.ID, Kind: s.Graph.Workflow.Tasks[task].KindName(), Cores: row.Cores, Bar: Bar{Site: site, Start: row.Start, Finish: row.Finish}})
		if s.Unfinished[row.ID] {
			t.Tasks[b.lastRow[task]].State = Failed
		}
	}
	for _, hop := range slices.SortedStableFunc(slices.Values(s.Hops), func(a, b schedule.Transfer) int { return cmp.Compare(a.Start, b.Start) }) {
		file, known := s.Graph.File(hop.File)
		from, leaves := sites[hop.From]
		if to, arrives := sites[hop.To]; known && leaves && arrives {
			t.Hops = append(t.Hops, Hop{File: hop.File, From: from, Bytes: s.Graph.Files[file].Size, Bar: Bar{Site: to, Start: hop.Start, Finish: hop.Finish}})
		}
	}
	t.pack(s.Platform)
	b.markCritical()
	t.Graph, t.Spending = b.fold(), b.spending()
	return t
}

// pack gives each bar a lane. The platform, unless nil, tells which calls start cold.
func (t *Timeline) pack(p *platform.Platform) {
	tasks := make([]lanes, len(t.Sites))
	hops := make([]lanes, len(t.Sites))
	for i := range t.Tasks {
		task := &t.Tasks[i]
		idle, used := tasks[task.Site].take(&task.Bar)
		if p != nil && t.Sites[task.Site].Kind == platform.Function && (!used || idle > p.Sites[task.Site].KeepWarm+slack) {
			task.Cold = min(p.Sites[task.Site].ColdStart, task.Finish-task.Start)
		}
	}
	for i := range t.Hops {
		hops[t.Hops[i].Site].take(&t.Hops[i].Bar)
	}
	for i := range t.Sites {
		t.Sites[i].Lanes, t.Sites[i].HopLanes = tasks[i].count, hops[i].count
	}
}

// slack is the seconds by which two times may be out of order through rounding.
const slack = 1e-6

// lanes are those of one site. The lane that was freed last is taken first, as a warm instance would be.
type lanes struct {
	busy, free barHeap
	count      int
}

// take gives a lane to a bar that starts no earlier than the last, and says how long that had been idle.
func (l *lanes) take(b *Bar) (idle float64, used bool) {
	for len(l.busy) > 0 && l.busy[0].Finish <= b.Start+slack {
		l.free = append(l.free, l.busy[0])
		heap.Pop(&l.busy)
	}
	used = len(l.free) > 0
	if used {
		last := l.free[len(l.free)-1]
		l.free = l.free[:len(l.free)-1]
		b.Lane = last.Lane
		idle = b.Start - last.Finish
	} else {
		b.Lane, l.count = l.count, l.count+1
	}
	heap.Push(&l.busy, b)
	return idle, used
}

// barHeap yields bars by finish.
type barHeap []*Bar

func (h barHeap) Len() int           { return len(h) }
func (h barHeap) Less(i, j int) bool { return h[i].Finish < h[j].Finish }
func (h barHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *barHeap) Push(b any)        { *h = append(*h, b.(*Bar)) }

func (h *barHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
