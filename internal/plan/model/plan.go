package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/schedule"
)

// Plan evaluates a solution and writes it out in full.
func (e *Evaluator) Plan(s *Solution) *schedule.Plan {
	score := e.Evaluate(s)
	plan := &schedule.Plan{
		Version: schedule.PlanVersion, Weights: e.Goal.Weights, Limits: e.Goal.Limits, Reference: e.Reference,
		TimeValue: e.Goal.TimeValue, Aim: e.Goal.Aim,
		Figures: score.Figures, Objective: e.StatedRates().Dot(score.Figures),
		Tasks: make([]schedule.Placement, 0, e.Tasks()), Transfers: e.transfers(),
	}
	for _, task := range e.ByStart(s.Order) {
		o := &e.Options[s.Choice[task]]
		row := schedule.Placement{
			ID: e.Task(task).ID, Site: e.Sites[o.Site].Name, Cores: o.Share,
			Start: e.Start[task], Finish: e.Finish[task],
		}
		if e.Sites[o.Site].CallBased {
			row.Instance = new(int(e.instance[task]))
		}
		plan.Tasks = append(plan.Tasks, row)
	}
	return plan
}

// timed sorts by time and then by a former position, which keeps causes before their effects.
type timed struct {
	time     float64
	position int32
	item     int32
}

func sortTimed(list []timed) {
	slices.SortFunc(list, func(a, b timed) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return int(a.position - b.position)
	})
}

// ByStart returns the tasks of the order just evaluated by start time, parents still first.
func (e *Evaluator) ByStart(order []int32) []int32 {
	list := make([]timed, len(order))
	for i, task := range order {
		list[i] = timed{e.Start[task], int32(i), task}
	}
	sortTimed(list)
	sorted := make([]int32, len(order))
	for i, entry := range list {
		sorted[i] = entry.item
	}
	return sorted
}

// transfers splits each move into the hops of its files.
func (e *Evaluator) transfers() []schedule.Transfer {
	type leg struct {
		finish float64
		move   int32
	}
	legs := make([]leg, 0, len(e.moves))
	list := make([]timed, 0, len(e.moves))
	for i, m := range e.moves {
		if m.from == None {
			continue
		}
		h := e.Hop(m.from, m.to)
		// Taking the latency off again may round to just before the bundle is there.
		there, _ := e.Arrival(m.bundle, m.from)
		sent := 0.0
		for _, file := range e.Files.At(m.bundle) {
			if !e.Shared {
				sent = 0
			}
			start := max(there, h.Opens, m.start+sent/h.Rate-h.Latency)
			sent += e.Graph.Files[file].Size
			list = append(list, timed{start, int32(len(legs)), file})
			legs = append(legs, leg{max(start, m.start+sent/h.Rate), int32(i)})
		}
	}
	sortTimed(list)
	transfers := make([]schedule.Transfer, len(list))
	for i, entry := range list {
		l := legs[entry.position]
		m := &e.moves[l.move]
		transfers[i] = schedule.Transfer{
			File: e.Graph.Files[entry.item].Name, From: e.Sites[m.from].Name, To: e.Sites[m.to].Name,
			Start: entry.time, Finish: l.finish,
		}
	}
	return transfers
}

// SolutionOf recovers the choices behind a valid plan from anywhere: its sites, its shares, and its
// order by start. The evaluator may time them a little otherwise, since it picks its own routes.
func (p *Problem) SolutionOf(plan *schedule.Plan) (*Solution, error) {
	s := p.NewSolution()
	starts := make([]float64, p.Tasks())
	for _, row := range plan.Tasks {
		task, _ := p.Graph.Task(row.ID)
		option := p.OptionAt(task, p.SiteIndex(row.Site))
		if option == None {
			_, why := p.Refusal(task, p.SiteIndex(row.Site))
			return nil, fmt.Errorf("no solver would put task %q on %s: %s", row.ID, row.Site, why)
		}
		s.Choice[task] = p.optionWithShare(task, option, row.Cores)
		starts[task] = row.Start
	}
	list := make([]timed, p.Tasks())
	for i, task := range p.Graph.Order {
		for _, parent := range p.Graph.Parents(task) { // rounding may have put a child first
			starts[task] = max(starts[task], starts[parent])
		}
		list[i] = timed{starts[task], int32(i), task}
	}
	sortTimed(list)
	for i, entry := range list {
		s.Order[i] = entry.item
	}
	return s, nil
}

// optionWithShare goes down from a task's largest option on a site to the one with the given share.
func (p *Problem) optionWithShare(task, largest int32, share float64) int32 {
	first, _ := p.OptionRange(task)
	site := p.Options[largest].Site
	option := largest
	for option > first && p.Options[option-1].Site == site && p.Options[option].Share > share {
		option--
	}
	return option
}

// OpensOf gives the Opens with which a solution starts each VM no sooner than a plan does.
func (p *Problem) OpensOf(plan *schedule.Plan) []float64 {
	first := map[string]float64{}
	note := func(site string, start float64) {
		if earlier, seen := first[site]; !seen || start < earlier {
			first[site] = start
		}
	}
	for _, row := range plan.Tasks {
		note(row.Site, row.Start)
	}
	for _, hop := range plan.Transfers {
		note(hop.From, hop.Start)
		note(hop.To, hop.Start)
	}
	opens := make([]float64, len(p.Sites))
	for i, s := range p.Sites {
		if s.StartsLate {
			opens[i] = first[s.Name]
		}
	}
	return opens
}
