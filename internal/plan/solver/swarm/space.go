// Package swarm holds four population methods over one form of population, so that any of them can
// go on from another's: a genetic algorithm, two kinds of particle swarm, and an ant colony.
//
// An individual is an option for each task. All four share the prior from which options are drawn
// and the one mutation, which is all that they know of scheduling.
package swarm

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

// decoding is the order and the route with which an individual's options are evaluated.
type decoding struct {
	order  []int32
	routes []model.Route
}

// Space is the solutions of one problem. It never changes.
type Space struct {
	*model.Problem
	// lanes is nil unless the fast path for bags applies; then there is only its decoding.
	lanes     *model.Lanes
	decodings []decoding
	// prior gives each option its odds among its task's.
	prior []float32
}

// NewSpace prepares a problem.
func NewSpace(p *model.Problem) *Space {
	s := &Space{Problem: p, lanes: model.NewLanes(p)}
	s.findPrior()
	if s.lanes != nil {
		s.decodings = []decoding{{s.lanes.Order, make([]model.Route, p.Tasks())}}
		return s
	}
	ranked := list.ByRank(p, list.UpwardRanks(p))
	for route := range model.Routes {
		routes := slices.Repeat([]model.Route{route}, p.Tasks())
		s.decodings = append(s.decodings, decoding{ranked, routes}, decoding{p.Graph.Order, routes})
	}
	return s
}

// findPrior loads each site by its capacity, and favours the sites that suit a task better than
// they suit others. Every option keeps some chance.
func (s *Space) findPrior() {
	const sharpness, floor = 10, 1e-3
	// Each task's times are taken as shares of their mean, so that long tasks do not decide alone.
	relative := make([]float64, len(s.Options))
	sums := make([]float64, len(s.Sites))
	counts := make([]float64, len(s.Sites))
	for task := range int32(s.Tasks()) {
		first, end := s.OptionRange(task)
		mean := 0.0
		for _, o := range s.Options[first:end] {
			mean += (o.Seconds + 1e-9) / float64(end-first)
		}
		for i := first; i < end; i++ {
			site := s.Options[i].Site
			relative[i] = (s.Options[i].Seconds + 1e-9) / mean
			sums[site] += relative[i]
			counts[site]++
		}
	}
	s.prior = make([]float32, len(s.Options))
	for task := range int32(s.Tasks()) {
		first, end := s.OptionRange(task)
		total := 0.0
		for i := first; i < end; i++ {
			o := &s.Options[i]
			usual := sums[o.Site] / counts[o.Site]
			width := s.Sites[o.Site].Cores / o.Share
			if site := &s.Sites[o.Site]; site.CallBased {
				width = float64(min(site.Concurrency, 4))
			}
			for supply, amount := range s.Holdings(task, o.Site) {
				width = min(width, s.Supplies[supply].Capacity/amount)
			}
			relative[i] = width / usual * math.Pow(min(usual/relative[i], 1e6), sharpness)
			total += relative[i]
		}
		for i := first; i < end; i++ {
			s.prior[i] = float32((1-floor)*relative[i]/total + floor/float64(end-first))
		}
	}
}

// roulette picks an index with odds in proportion to weights, which sum to total.
func roulette(weights []float32, total float32, rng *rand.Rand) int32 {
	left := rng.Float32() * total
	for i, weight := range weights {
		left -= weight
		if left < 0 {
			return int32(i)
		}
	}
	return int32(len(weights) - 1)
}

// draw picks one of a task's options by the prior.
func (s *Space) draw(task int32, rng *rand.Rand) int32 {
	first, end := s.OptionRange(task)
	return first + roulette(s.prior[first:end], 1, rng)
}

func (s *Space) siteOf(x *Individual, task int32) int32 { return s.Options[x.Genes[task]].Site }

// assign gives a task an option, and brings along the tasks that are paired with it.
func (s *Space) assign(x *Individual, task, option int32) {
	x.Genes[task] = option
	if s.Group[task] == model.None {
		return
	}
	for _, partner := range s.Groups.At(s.Group[task]) {
		if site := s.Options[option].Site; s.siteOf(x, partner) != site {
			x.Genes[partner] = s.OptionAt(partner, site)
		}
	}
}

// repairPairs puts each group of paired tasks on the site of its first.
func (s *Space) repairPairs(x *Individual) {
	for group := range int32(s.Groups.Len()) {
		leader := s.Groups.At(group)[0]
		s.assign(x, leader, x.Genes[leader])
	}
}

// Randomize draws every gene afresh.
func (s *Space) Randomize(x *Individual, rng *rand.Rand) {
	for task := range int32(len(x.Genes)) {
		x.Genes[task] = s.draw(task, rng)
	}
	x.decoding = rng.IntN(len(s.decodings))
	s.repairPairs(x)
}

// mutationRate is the share of ants and particles that are mutated after their own move.
const mutationRate = 0.9

// Mutate moves a task or swaps two, and now and then more. Half the time the task is one on the site
// that ended last, since only that can shorten the plan. It returns the tasks that it moved.
func (s *Space) Mutate(x *Individual, rng *rand.Rand) (touched []int32) {
	for more := true; more; more = rng.IntN(4) == 0 {
		task := rng.Int32N(int32(len(x.Genes)))
		if rng.IntN(2) == 0 {
			task = s.taskOn(x, x.last, rng)
		}
		from := s.siteOf(x, task)
		option := s.draw(task, rng)
		// Now and then any option will do, in case the prior is wrong for this goal.
		if first, end := s.OptionRange(task); option == x.Genes[task] || rng.IntN(8) == 0 {
			option = first + rng.Int32N(end-first)
		}
		if to := s.Options[option].Site; to != from && rng.IntN(2) == 0 {
			other := s.taskOn(x, to, rng)
			if back := s.OptionAt(other, from); back != model.None {
				s.assign(x, other, back)
				touched = append(touched, other)
			}
		}
		s.assign(x, task, option)
		touched = append(touched, task)
	}
	if len(s.decodings) > 1 && rng.IntN(20) == 0 {
		x.decoding = rng.IntN(len(s.decodings))
	}
	return touched
}

// taskOn looks for a task on a site, and settles for another if the site has few.
func (s *Space) taskOn(x *Individual, site int32, rng *rand.Rand) (task int32) {
	for range 4 * len(s.Sites) {
		task = rng.Int32N(int32(len(x.Genes)))
		if s.siteOf(x, task) == site {
			break
		}
	}
	return task
}

// Solution writes an individual out for the evaluator.
func (s *Space) Solution(x *Individual) *model.Solution {
	f := s.decodings[x.decoding]
	return (&model.Solution{Order: f.order, Choice: x.Genes, Route: f.routes}).Clone()
}
