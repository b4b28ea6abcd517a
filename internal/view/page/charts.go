package page

import "github.com/tierwise/tierwise/internal/run/timeline"

// Timeline has a row for each site, with bars for its tasks and for the files that reach it.
type Timeline struct {
	// Span is the seconds that its axis covers.
	Span  float64  `json:"span"`
	Sites []Site   `json:"sites"`
	Tasks TaskBars `json:"tasks"`
	Hops  HopBars  `json:"hops"`
}

// Site is a row of a timeline.
type Site struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Colour   int    `json:"colour"`
	Lanes    int    `json:"lanes"`
	HopLanes int    `json:"hop_lanes"`
}

// Bars are kept by column, in the order of their starts. Item is the row of the task or the file in the Work.
type Bars struct {
	Item     []int   `json:"item"`
	Site     []int   `json:"site"`
	Lane     []int   `json:"lane"`
	Start    Numbers `json:"start"`
	Finish   Numbers `json:"finish"`
	Critical []bool  `json:"critical"`
}

// TaskBars are attempts.
type TaskBars struct {
	Bars
	Cold   Numbers  `json:"cold"`
	Queued Numbers  `json:"queued"`
	State  []string `json:"state"`
}

// HopBars are transfers.
type HopBars struct {
	Bars
	From  []int   `json:"from"`
	Bytes Numbers `json:"bytes"`
}

func barsOf(items []int, bars []timeline.Bar) Bars {
	return Bars{
		Item:     items,
		Site:     each(bars, func(b timeline.Bar) int { return b.Site }),
		Lane:     each(bars, func(b timeline.Bar) int { return b.Lane }),
		Start:    each(bars, func(b timeline.Bar) float64 { return b.Start }),
		Finish:   each(bars, func(b timeline.Bar) float64 { return b.Finish }),
		Critical: each(bars, func(b timeline.Bar) bool { return b.Critical }),
	}
}

func (s *subject) timelineOf(t *timeline.Timeline, span float64) *Timeline {
	chart := &Timeline{Span: span}
	chart.Sites = each(t.Sites, func(site timeline.Site) Site {
		return Site{site.Name, string(site.Kind), s.colourOf(site), site.Lanes, site.HopLanes}
	})
	chart.Tasks = TaskBars{
		Bars: barsOf(
			each(t.Tasks, func(task timeline.Task) int { return s.taskIndex[task.ID] }),
			each(t.Tasks, func(task timeline.Task) timeline.Bar { return task.Bar })),
		Cold:   each(t.Tasks, func(task timeline.Task) float64 { return task.Cold }),
		Queued: each(t.Tasks, func(task timeline.Task) float64 { return task.Queued }),
		State:  each(t.Tasks, func(task timeline.Task) string { return task.State }),
	}
	chart.Hops = HopBars{
		Bars: barsOf(
			each(t.Hops, func(hop timeline.Hop) int { return s.fileIndex[hop.File] }),
			each(t.Hops, func(hop timeline.Hop) timeline.Bar { return hop.Bar })),
		From:  each(t.Hops, func(hop timeline.Hop) int { return hop.From }),
		Bytes: each(t.Hops, func(hop timeline.Hop) float64 { return hop.Bytes }),
	}
	return chart
}

// Graph is a timeline's. Its nodes count their tasks by colour, and not by site.
type Graph struct {
	timeline.Graph
	// Items has the row of each node's task, unless they are folded.
	Items []int `json:"items,omitempty"`
}

func (s *subject) graphSection() Section {
	t := s.Latest()
	section := Section{Title: "The graph, by site"}
	if t.Graph.Nodes == nil { // an unfinished run of the first release has none
		t = s.Planned
		section.Title = "The graph, as planned"
	}
	if len(t.Graph.Nodes) == 0 {
		return section
	}
	section.Graph = &Graph{Graph: t.Graph}
	section.Graph.Nodes = each(t.Graph.Nodes, func(node timeline.Node) timeline.Node {
		bySite := node.Tasks
		node.Tasks = make([]int, len(s.groups))
		for site, count := range bySite {
			if count > 0 {
				node.Tasks[s.colourOf(t.Sites[site])] += count
			}
		}
		return node
	})
	if by := t.Graph.FoldedBy; by != "" {
		section.Note = "Tasks are folded by " + by + ", and each box is split by their sites."
	} else {
		section.Graph.Items = each(t.Graph.Nodes, func(node timeline.Node) int { return s.taskIndex[node.Label] })
	}
	return section
}

// Shares compares the parts of a whole.
type Shares struct {
	Title string `json:"title"`
	Unit  Unit   `json:"unit"`
	Parts []Part `json:"parts"`
}

// Part has a Colour of -1 if it belongs to no site.
type Part struct {
	Name   string  `json:"name"`
	Colour int     `json:"colour"`
	Value  float64 `json:"value"`
}

func (s *subject) spendingSection() Section {
	t := s.whole()
	section := Section{Title: s.titleOfWhole("Where it goes")}
	if len(t.Tasks)+len(t.Hops) == 0 {
		return section
	}
	add := func(title string, unit Unit, parts []timeline.Part) {
		shares := Shares{Title: title, Unit: unit}
		for _, part := range parts {
			colour := -1
			if part.Site != timeline.NoSite {
				colour = s.colourOf(t.Sites[part.Site])
			}
			shares.Parts = append(shares.Parts, Part{part.Name, colour, part.Value})
		}
		if shares.Parts != nil {
			section.Shares = append(section.Shares, shares)
		}
	}
	add("Time, along the critical path", Seconds, t.Spending.Time)
	add("The device's energy, as modelled", Joules, t.Spending.Energy)
	add("Money", Money, t.Spending.Cost)
	return section
}
