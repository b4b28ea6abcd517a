// Package swarm holds four population methods over one form of population, so that any of them can
// go on from another's: a genetic algorithm, two kinds of particle swarm, and an ant colony.
//
// An individual is an option for each task. The methods share the prior from which options are drawn,
// and an estimate of each site's load. Each has its own operators.
package swarm

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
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
	// site and work are by option: where it is, and about how much later that site ends for it.
	site []int32
	work []float64
	// capacity is by site: how much of the usual work it does in a second.
	capacity []float64
	// guidance is the share of moves that go by the sites' loads. The others are blind.
	guidance float64
	// spendingRates price energy and money, where the goal weighs or limits them.
	spendingRates schedule.Figures
}

// NewSpace prepares a problem.
func NewSpace(p *model.Problem) *Space {
	s := &Space{Problem: p, lanes: model.NewLanes(p), spendingRates: spendingRates(p)}
	s.findPrior()
	s.findWork()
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

// findPrior finds each site's capacity. The prior loads each site by that, and favours the sites
// that suit a task better than they suit others. Every option keeps some chance.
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
	s.capacity = make([]float64, len(s.Sites))
	s.prior = make([]float32, len(s.Options))
	for task := range int32(s.Tasks()) {
		first, end := s.OptionRange(task)
		total := 0.0
		for i := first; i < end; i++ {
			o := &s.Options[i]
			usual := sums[o.Site] / counts[o.Site]
			relative[i] = s.width(task, o) / usual * math.Pow(min(usual/relative[i], 1e6), sharpness)
			total += relative[i]
			s.capacity[o.Site] += s.width(task, o) / usual / counts[o.Site]
		}
		for i := first; i < end; i++ {
			s.prior[i] = float32((1-floor)*relative[i]/total + floor/float64(end-first))
		}
	}
}

// width is about how many such tasks an option's site can run at once. A function counts for only a few.
func (s *Space) width(task int32, o *model.Option) float64 {
	const mostCalls = 4
	width := s.AtOnce(task, o)
	if s.Sites[o.Site].CallBased {
		return min(width, mostCalls)
	}
	return width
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

// drawOther picks by the prior too, but now and then any option will do, in case the prior is wrong
// for this goal. It also falls back on that where the prior gives the task's present option.
func (s *Space) drawOther(x *Individual, task int32, rng *rand.Rand) int32 {
	option := s.draw(task, rng)
	if option != x.Genes[task] && rng.IntN(8) != 0 {
		return option
	}
	first, end := s.OptionRange(task)
	return first + rng.Int32N(end-first)
}

func (s *Space) siteOf(x *Individual, task int32) int32 { return s.site[x.Genes[task]] }

// assign gives a task an option, and brings along the tasks that are paired with it.
func (s *Space) assign(x *Individual, task, option int32) {
	s.setGene(x, task, option)
	if s.Group[task] == model.None {
		return
	}
	for _, partner := range s.Groups.At(s.Group[task]) {
		if site := s.Options[option].Site; s.siteOf(x, partner) != site {
			s.setGene(x, partner, s.OptionAt(partner, site))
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

// neighbour draws one of a task's parents and children, or any task if it has none.
func (s *Space) neighbour(task int32, rng *rand.Rand) int32 {
	parents, children := s.Graph.Parents(task), s.Graph.Children(task)
	if len(parents)+len(children) == 0 {
		return rng.Int32N(int32(s.Tasks()))
	}
	i := rng.IntN(len(parents) + len(children))
	if i < len(parents) {
		return parents[i]
	}
	return children[i-len(parents)]
}

// moveTo is assign for a site. A task that cannot run there, or already does, stays as it is.
func (s *Space) moveTo(x *Individual, task, site int32) {
	if option := s.OptionAt(task, site); option != model.None && s.siteOf(x, task) != site {
		s.assign(x, task, option)
	}
}

// varyDecoding now and then draws another order and route.
func (s *Space) varyDecoding(x *Individual, rng *rand.Rand) {
	if len(s.decodings) > 1 && rng.IntN(20) == 0 {
		x.decoding = rng.IntN(len(s.decodings))
	}
}

// Solution writes an individual out for the evaluator.
func (s *Space) Solution(x *Individual) *model.Solution {
	f := s.decodings[x.decoding]
	return (&model.Solution{Order: f.order, Choice: x.Genes, Route: f.routes}).Clone()
}
