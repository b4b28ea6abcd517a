package list_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

type edge struct {
	from, to int
	bytes    float64
}

// matrix makes a problem from each task's runtime on each machine.
func matrix(t *testing.T, runtimes [][]float64, edges []edge) *model.Evaluator {
	t.Helper()
	pl, w := platform.Identical(len(runtimes[0])), &workflow.Workflow{}
	for i, row := range runtimes {
		task := workflow.Task{ID: fmt.Sprint(i + 1)}
		for m, seconds := range row {
			task.RuntimeOn = append(task.RuntimeOn, workflow.SiteRuntime{Site: pl.Sites[m].Name, Seconds: seconds})
		}
		w.Tasks = append(w.Tasks, task)
	}
	for _, e := range edges {
		name := fmt.Sprint(e.from, "-", e.to)
		w.Files = append(w.Files, workflow.File{Name: name, Size: &e.bytes})
		w.Tasks[e.from-1].Outputs = append(w.Tasks[e.from-1].Outputs, name)
		w.Tasks[e.to-1].Inputs = append(w.Tasks[e.to-1].Inputs, name)
	}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, pl, schedule.Balanced())
	if err != nil {
		t.Fatal(err)
	}
	return model.NewEvaluator(p)
}

// The example of Topcuoglu, Hariri and Wu's HEFT paper, whose schedule has length 80.
func TestHEFTOnItsOwnExample(t *testing.T) {
	e := matrix(t, [][]float64{
		{14, 16, 9}, {13, 19, 18}, {11, 13, 19}, {13, 8, 17}, {12, 13, 10},
		{13, 16, 9}, {7, 15, 11}, {5, 11, 14}, {18, 12, 20}, {21, 7, 16},
	}, []edge{
		{1, 2, 18}, {1, 3, 12}, {1, 4, 9}, {1, 5, 11}, {1, 6, 14}, {2, 8, 19}, {2, 9, 16}, {3, 7, 23},
		{4, 8, 27}, {4, 9, 23}, {5, 9, 13}, {6, 8, 15}, {7, 10, 17}, {8, 10, 11}, {9, 10, 13},
	})
	if rank := list.UpwardRanks(e.Problem)[0]; math.Abs(rank-108) > 1e-9 {
		t.Errorf("the entry task's rank is %g, want 108", rank)
	}
	if got := e.Evaluate(list.HEFT(e)).Time; got != 80 {
		t.Errorf("length %g, want 80", got)
	}
}

func TestHEFTFillsGaps(t *testing.T) {
	// Task 2 leaves machine 1 idle until 10 s. Task 3 ranks last, and fits in before it.
	e := matrix(t, [][]float64{{5, 99}, {99, 5}, {50, 8}}, []edge{{1, 2, 5}})
	if got := e.Evaluate(list.HEFT(e)).Time; got != 15 || e.Start[2] != 0 {
		t.Errorf("length %g with task 3 at %g, want 15 and 0", got, e.Start[2])
	}
}

func TestBagHeuristicsDiffer(t *testing.T) {
	e := matrix(t, [][]float64{{3, 4}, {2, 9}, {7, 8}}, nil)
	for _, c := range []struct {
		name     string
		solution *model.Solution
		order    []int32
		length   float64
	}{
		{"fifo", list.FIFO(e), []int32{0, 1, 2}, 10},
		{"min-min", list.MinMin(t.Context(), e), []int32{1, 0, 2}, 9},
		{"max-min", list.MaxMin(t.Context(), e), []int32{2, 1, 0}, 9},
	} {
		if got := e.Evaluate(c.solution).Time; got != c.length || !slices.Equal(c.solution.Order, c.order) {
			t.Errorf("%s: length %g in order %v, want %g in %v", c.name, got, c.solution.Order, c.length, c.order)
		}
	}
}

// The cache must not change what min-min and max-min pick.
func TestMinMinPicksTheTrueExtreme(t *testing.T) {
	for seed := range uint64(400) {
		p := random.Compiled(t, seed, 15)
		if p.Groups.Len() > 0 || p.Shared {
			continue // a pair narrows the options, and a hop that is pushed back may let another through sooner
		}
		solvers := map[float64]func(context.Context, *model.Evaluator) *model.Solution{1: list.MinMin, -1: list.MaxMin}
		for sign, solve := range solvers {
			e := model.NewEvaluator(p)
			s := solve(t.Context(), e)
			e.Reset()
			for i, task := range s.Order {
				extreme := math.Inf(1)
				for _, other := range s.Order[i:] {
					unplaced := func(parent int32) bool { return slices.Contains(s.Order[i:], parent) }
					if slices.ContainsFunc(p.Graph.Parents(other), unplaced) {
						continue
					}
					soonest := math.Inf(1)
					for option, end := p.OptionRange(other); option < end; option++ {
						soonest = min(soonest, e.Try(other, option, model.Fastest).Done)
					}
					extreme = min(extreme, sign*soonest)
				}
				if done := e.Place(task, s.Choice[task], s.Route[task]); math.Abs(done-sign*extreme) > 1e-6 {
					t.Fatalf("seed %d, step %d: picked a task done at %g, want %g", seed, i, done, sign*extreme)
				}
			}
		}
	}
}

// Options are ruled out by their best case, without a trial.
func TestNoOptionEndsSoonerThanTheOneThatHEFTPicks(t *testing.T) {
	for seed := range uint64(600) {
		p := random.Compiled(t, seed, 30)
		e := model.NewEvaluator(p)
		s := list.HEFT(e)
		e.Reset()
		for _, task := range s.Order {
			picked := e.Try(task, s.Choice[task], model.Fastest)
			for option, end := p.OptionRange(task); option < end && p.Group[task] == model.None; option++ {
				other := e.Try(task, option, model.Fastest)
				if !other.Stranded && other.Done < picked.Done {
					t.Fatalf("seed %d, task %d: picked %+v, and passed over %+v", seed, task, picked, other)
				}
			}
			e.Place(task, s.Choice[task], model.Fastest)
		}
	}
}
