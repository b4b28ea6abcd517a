package swarm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/test/random"
)

type operator struct {
	name   string
	guided bool
	apply  func(x *Individual, rng *rand.Rand)
}

func operatorsOf(r *Run) []operator {
	ants, fuzzy := &ACO{}, &FPSO{}
	ants.Start(r)
	fuzzy.Start(r)
	m, other := &fuzzy.matrices[0], r.Population[1]
	return []operator{
		{"mutate", true, r.Mutate},
		{"merge sites", false, r.mergeSites},
		{"crossover", false, func(x *Individual, rng *rand.Rand) { r.crossover(x, other, 0.5, rng) }},
		{"reinsert", true, r.reinsert},
		{"scatter", false, r.scatter},
		{"fly", false, func(x *Individual, rng *rand.Rand) { m.fly(r.Space, x, x, other, drawPulls(rng)) }},
		{"redivide", true, func(x *Individual, rng *rand.Rand) { m.redivide(r.Space, x, rng) }},
		{"shake", false, func(x *Individual, rng *rand.Rand) { m.shake(r.Space, x, rng) }},
		{"walk", true, func(x *Individual, rng *rand.Rand) { ants.walk(r.Space, x, rng) }},
		{"wander", false, func(x *Individual, rng *rand.Rand) { ants.wander(r.Space, x, rng) }},
		{"gather", false, func(x *Individual, rng *rand.Rand) { ants.gather(r.Space, x, rng) }},
	}
}

func TestOperatorsEstimateTheEndsOfAMatrixExactly(t *testing.T) {
	r := NewRun(t.Context(), random.Matrix(t, 1, 100, 6, false), Options{Seed: 1})
	rng, parent := rand.New(rand.NewPCG(1, 1)), r.Population[0]
	for _, o := range operatorsOf(r) {
		changed, better := 0, 0
		for range 100 {
			var x Individual
			x.Set(parent)
			o.apply(&x, rng)
			estimate := slices.Clone(x.ends)
			r.evaluate(r.workers[0], &x)
			if !slices.EqualFunc(estimate, x.ends, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
				t.Fatalf("%s estimates %v, and the ends are %v", o.name, estimate, x.ends)
			}
			changed += min(1, Distance(parent, &x))
			if compare(&x, parent) < 0 {
				better++
			}
		}
		if changed < 30 || o.guided && better < 20 {
			t.Errorf("%s changes a random plan %d times in 100, and improves it %d times", o.name, changed, better)
		}
	}
}

func TestOperatorsKeepTasksToTheirOptionsAndPairs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(60) {
		r := NewRun(t.Context(), random.Compiled(t, seed, 20), Options{Seed: seed})
		x := r.Population[0]
		for _, o := range slices.Repeat(operatorsOf(r), 10) {
			o.apply(x, rng)
			for task := range int32(r.Tasks()) {
				if first, end := r.OptionRange(task); x.Genes[task] < first || x.Genes[task] >= end {
					t.Fatalf("seed %d: %s gives task %d another's option", seed, o.name, task)
				}
				group := r.Group[task]
				if group != model.None && r.siteOf(x, task) != r.siteOf(x, r.Groups.At(group)[0]) {
					t.Fatalf("seed %d: %s parts task %d from its pair", seed, o.name, task)
				}
			}
		}
	}
}

func TestCrossingSitesTakesTheBetterPartOfEachParent(t *testing.T) {
	r := NewRun(t.Context(), random.Matrix(t, 1, 40, 4, false), Options{Seed: 1})
	r.Evolve(&GA{})
	// Each parent piles two sites' tasks on one of them.
	pile := func(from, to int32) *Individual {
		x := &Individual{}
		x.Set(&r.Best)
		for task := range int32(r.Tasks()) {
			if r.siteOf(x, task) == from {
				r.moveTo(x, task, to)
			}
		}
		return x
	}
	child := pile(0, 1)
	r.crossSites(child, pile(2, 3))
	if !slices.Equal(child.Genes, r.Best.Genes) {
		t.Errorf("the child differs from the balanced plan in %d tasks", Distance(child, &r.Best))
	}
}

func TestARowMovesAsInAContinuousSwarm(t *testing.T) {
	r := restingOn(7)
	// The memberships of 7, 8 and 9 become 1 − 0.2 − 0.3, 0.2 and 0.3.
	if got := r.move(8, 9, pulls{0.2, 0.3}); got.option != 7 || math.Abs(float64(got.membership)-0.5) > 1e-6 {
		t.Errorf("after one step the largest is %+v", got)
	}
	// 0.3 + 0.1 × 0.3 + 0.3 − 0.5 × 0.3
	if got := r.move(8, 9, pulls{0.2, 0.3}); got.option != 9 || math.Abs(float64(got.membership)-0.48) > 1e-6 {
		t.Errorf("after two steps the largest is %+v", got)
	}
}

func TestAntsFollowTheirTrails(t *testing.T) {
	r := NewRun(t.Context(), random.Matrix(t, 1, 40, 6, false), Options{Seed: 1})
	ants, ant := &ACO{}, r.Population[0]
	ants.Start(r)
	first, _ := r.OptionRange(0)
	option := first + (ant.Genes[0]-first+1)%6
	count := func(trail float32) (taken int) {
		ants.pheromone[option] = trail
		rng := rand.New(rand.NewPCG(1, 1))
		for range 2000 {
			if ants.follow(r.Space, ant, 0, rng) == option {
				taken++
			}
		}
		return taken
	}
	if faded, fresh := count(leastPheromone), count(1); fresh < faded*3/2 || faded == 0 {
		t.Errorf("ants take a faded trail %d times, and a fresh one %d times", faded, fresh)
	}
}

func TestEachMethodKeepsOutsiders(t *testing.T) {
	p := random.Matrix(t, 1, 100, 8, true)
	for _, m := range Methods() {
		r := NewRun(t.Context(), p, Options{Seed: 1, Evaluations: 5000})
		r.Evolve(m)
		if diversity := r.Population.Diversity(); diversity < 0.03 {
			t.Errorf("%s ends with a diversity of %g", m.Name(), diversity)
		}
	}
}
