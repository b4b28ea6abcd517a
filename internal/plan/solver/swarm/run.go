package swarm

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/schedule"
)

const (
	// Size is the number of individuals in a population.
	Size = 24
	// rounds is how many a counted run has, as in the HHRL paper, if each can have leastSteps.
	rounds, leastSteps = 200, 4
	// usualEvaluations is the default budget, where they are cheap enough.
	usualEvaluations = 50_000
)

// Options steer a run.
type Options struct {
	Seed uint64
	// Evaluations is the budget, unless ctx has a deadline. 0 asks for one that fits the problem,
	// scaled by Effort unless that is 0 too.
	Evaluations int
	Effort      float64
	// Trace, unless nil, hears of each round.
	Trace func(schedule.Round)
}

// Run is one search, with its population and its budget.
type Run struct {
	*Space
	Population Population
	// Best is the best individual ever evaluated.
	Best Individual
	// RNG serves choices that are made between steps.
	RNG *rand.Rand

	ctx   context.Context
	opts  Options
	timed bool
	// spare is a second population, for a step's new individuals.
	spare   Population
	workers []*worker
	// used counts evaluations, batches the calls of Breed, and round the rounds that have ended.
	used, batches, round int
}

// worker is what one goroutine evaluates with.
type worker struct {
	evaluator *model.Evaluator
	free      []float64
	source    rand.PCG
	rng       *rand.Rand
}

// NewRun returns a run with a random population, whose first individuals are the given solutions.
func NewRun(ctx context.Context, p *model.Problem, opts Options, seeds ...*model.Solution) *Run {
	r := &Run{Space: NewSpace(p), ctx: ctx, opts: opts, RNG: rand.New(rand.NewPCG(opts.Seed, 0))}
	_, r.timed = ctx.Deadline()
	if r.opts.Evaluations == 0 {
		count := min(usualEvaluations, 4*effort.Usual/float64(r.evaluationWork()))
		if opts.Effort > 0 {
			count *= opts.Effort
		}
		r.opts.Evaluations = max(10*Size, int(count))
	}
	// Handing tiny evaluations to other cores costs more than it saves.
	for range min(runtime.GOMAXPROCS(0), Size, 1+int(r.evaluationWork())/200) {
		w := &worker{}
		w.rng = rand.New(&w.source)
		if r.lanes != nil {
			w.free = r.lanes.NewScratch()
		} else {
			w.evaluator = model.NewEvaluator(p)
		}
		r.workers = append(r.workers, w)
	}
	r.Population, r.spare = r.NewPopulation(), r.NewPopulation()
	r.Breed(r.Population, func(i int, x *Individual, rng *rand.Rand) {
		if i >= len(seeds) {
			r.Randomize(x, rng)
			return
		}
		copy(x.Genes, seeds[i].Choice)
		x.decoding = max(0, slices.IndexFunc(r.decodings, func(f decoding) bool {
			return slices.Equal(f.order, seeds[i].Order) && f.routes[0] == seeds[i].Route[0]
		}))
	})
	r.Population.Sort()
	return r
}

func (s *Space) evaluationWork() int64 {
	if s.lanes != nil {
		return int64(s.Tasks())
	}
	return effort.Evaluation(s.Problem)
}

// NewPopulation returns room for a population.
func (r *Run) NewPopulation() Population {
	p := make(Population, Size)
	for i := range p {
		p[i] = &Individual{Genes: make([]int32, r.Tasks()), ends: make([]float64, len(r.Sites))}
	}
	return p
}

// Breed has build make each individual, on all cores, and evaluates it. Each has its own random
// numbers, so the result does not depend on the cores.
func (r *Run) Breed(offspring Population, build func(i int, x *Individual, rng *rand.Rand)) {
	r.batches++
	var next atomic.Int64
	work := func(n int) {
		w := r.workers[n]
		for {
			i := int(next.Add(1)) - 1
			if i >= len(offspring) {
				return
			}
			w.source.Seed(r.opts.Seed+1, uint64(r.batches*Size+i)*0x9e3779b97f4a7c15)
			build(i, offspring[i], w.rng)
			r.evaluate(w, offspring[i])
		}
	}
	if len(r.workers) == 1 || len(offspring) == 1 {
		work(0)
	} else {
		effort.Each(len(r.workers), work)
	}
	r.used += len(offspring)
	if best := slices.MinFunc(offspring, compare); r.Best.Genes == nil || compare(best, &r.Best) < 0 {
		r.Best.Set(best)
	}
}

func (r *Run) evaluate(w *worker, x *Individual) {
	if r.lanes != nil {
		x.Score = r.lanes.Evaluate(x.Genes, x.ends, w.free)
	} else {
		f := r.decodings[x.decoding]
		x.Score = w.evaluator.Evaluate(&model.Solution{Order: f.order, Choice: x.Genes, Route: f.routes})
		clear(x.ends)
		for task, finish := range w.evaluator.Finish {
			site := r.siteOf(x, int32(task))
			x.ends[site] = max(x.ends[site], finish)
		}
	}
	x.load = 0
	for site, end := range x.ends {
		x.load += r.capacity[site] * end * end
	}
}

// Over reports whether the budget has no room for another step.
func (r *Run) Over() bool {
	return r.ctx.Err() != nil || !r.timed && r.used+Size > r.opts.Evaluations
}

// Round lets a method, which must have been started, step until this round's share of the budget is gone.
func (r *Run) Round(m Method) {
	share := usualEvaluations / rounds
	if !r.timed {
		share = max(leastSteps*Size, r.opts.Evaluations/rounds)
	}
	r.round++
	for !r.Over() && r.used+Size <= r.round*share {
		m.Step(r)
	}
}

// Report traces the round that has just ended.
func (r *Run) Report(action, state string) {
	if r.opts.Trace != nil {
		r.opts.Trace(schedule.Round{
			Round: r.round, Evaluations: r.used, Best: r.Best.Score.Objective, Time: r.Best.Score.Time,
			Diversity: r.Population.Diversity(), State: state, Action: action,
		})
	}
}

// Method improves a population.
type Method interface {
	Name() string
	// Start takes over the run's population, whichever method made it.
	Start(r *Run)
	// Step evaluates Size new individuals, and leaves the population sorted.
	Step(r *Run)
}

// Methods returns one of each, in the order of the HHRL paper's actions.
func Methods() []Method { return []Method{&ACO{}, &GA{}, &FPSO{}, &PSO{}} }

// Evolve spends a run on one method.
func (r *Run) Evolve(m Method) {
	m.Start(r)
	for !r.Over() {
		r.Round(m)
		r.Report(m.Name(), "")
	}
}
