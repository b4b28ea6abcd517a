package random

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// Matrix is a bag on unrelated machines, with time as its goal. Each runtime is a task's factor times
// one of its own. If ranked is set, a machine that is faster for one task is faster for all.
func Matrix(t testing.TB, seed uint64, tasks, machines int, ranked bool) *model.Problem {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	sites := platform.Identical(machines)
	w := &workflow.Workflow{}
	for i := range tasks {
		size := 1 + 100*rng.Float64()
		seconds := make([]float64, machines)
		for j := range seconds {
			seconds[j] = size * (1 + 100*rng.Float64())
		}
		if ranked {
			slices.Sort(seconds)
		}
		task := workflow.Task{ID: strconv.Itoa(i)}
		for j, site := range sites.Sites {
			task.RuntimeOn = append(task.RuntimeOn, workflow.SiteRuntime{Site: site.Name, Seconds: seconds[j]})
		}
		w.Tasks = append(w.Tasks, task)
	}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, sites, schedule.Goal{Weights: schedule.Figures{Time: 1}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}
