package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Each move must keep the solution valid, be scored from a checkpoint as it would be afresh, and
// leave no trace when refused.
func TestMovesAreEvaluatedExactlyAndUndoneWhole(t *testing.T) {
	var changes [moveCount]int
	for seed := range uint64(150) {
		p := random.Compiled(t, seed, 40)
		fresh, start := model.NewEvaluator(p), random.Solution(p, seed)
		rng := rand.New(rand.NewPCG(seed, 0))
		c := newSearcher(p).newChain(model.NewEvaluator(p), candidate{start, fresh.Evaluate(start)}, rng)
		for step := range 6 * moveCount {
			move, before := moves[step%moveCount], c.now.Clone()
			move.make(c, c.pivot())
			if c.draft.first == p.Tasks() {
				c.commit()
				continue
			}
			if rng.IntN(3) == 0 { // a refusal part of the way through
				c.evaluate(0)
				c.revert()
			} else if energy := c.evaluate(math.Inf(1)); rng.IntN(2) == 0 {
				c.revert()
			} else {
				c.accept(energy)
				_, err := checker.Check(p.Graph, p.Platform, fresh.Plan(c.now))
				if err != nil || fresh.Score() != c.score {
					t.Fatalf("seed %d, %s: %+v from a checkpoint, %+v afresh, %v",
						seed, move.name, c.score, fresh.Score(), err)
				}
				if !equal(before, c.now) {
					changes[step%moveCount]++
				}
				continue
			}
			if !equal(before, c.now) {
				t.Fatalf("seed %d: a refused %s left a trace", seed, move.name)
			}
		}
	}
	if idle := slices.Index(changes[:], 0); idle >= 0 {
		t.Errorf("the move %s never changed anything", moves[idle].name)
	}
}

func equal(a, b *model.Solution) bool {
	return slices.Equal(a.Order, b.Order) && slices.Equal(a.Choice, b.Choice) && slices.Equal(a.Route, b.Route)
}

func TestASiteThatHoldsAPairCanBeClosed(t *testing.T) {
	g, err := (&workflow.Workflow{Tasks: []workflow.Task{{ID: "a"}, {ID: "b", SameSiteAs: "a"}}}).Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, platform.Identical(2), schedule.Balanced())
	if err != nil {
		t.Fatal(err)
	}
	e := model.NewEvaluator(p)
	start := list.HEFT(e)
	c := newSearcher(p).newChain(e, candidate{start, e.Score()}, rand.New(rand.NewPCG(1, 1)))
	site := c.site(0)
	for range 20 {
		c.closeSite(0)
		if c.site(0) != site && c.site(1) != site {
			return
		}
		c.commit()
	}
	t.Error("the pair never leaves its site")
}
