package main

import (
	"bytes"
	"context"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/schedule"
)

func tinyBench(t *testing.T) *bench {
	return &bench{data: testenv.Shared(t, "data"), solver: "auto", seed: 1, setting: setting{
		seeds: 2, evaluations: 2000, milpLimit: 200 * time.Millisecond, curveEpisodes: 4,
		montages: []int{27}, vmCounts: []int{1, testbedVMs}, bags: []int{60, 120},
	}}
}

// heights gives a series' values, and fails unless it has count of them, each from least to most.
func heights(t *testing.T, plot page.Plot, name string, count int, least, most float64) (ys []float64) {
	t.Helper()
	for _, s := range plot.Series {
		for _, p := range s.Points {
			if s.Name == name {
				ys = append(ys, p.Y)
			}
		}
	}
	if len(ys) != count || slices.Min(ys) < least || slices.Max(ys) > most {
		t.Fatalf("%s of %q: got %v, want %d values from %g to %g", name, plot.Title, ys, count, least, most)
	}
	return ys
}

func TestEveryExperimentYieldsItsFigure(t *testing.T) {
	if !slices.ContainsFunc([]string{"highs", "scip", "cbc"}, func(name string) bool { _, err := exec.LookPath(name); return err == nil }) {
		testenv.Missing(t, "highs, scip or cbc")
	}
	b := tinyBench(t)
	b.asked, b.output = paperTables, filepath.Join(t.TempDir(), "papers.html")
	if err := b.runTables(); err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile(b.output)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range b.sections {
		text := markdown(s.Table)
		if len(s.Table) < 2 || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || slices.ContainsFunc(s.Table, func(cells []string) bool { return len(cells) != len(s.Table[0]) }) {
			t.Errorf("%s has the table\n%s", s.Title, text)
		}
	}
	figure := func(t *testing.T, title string, plots int) []page.Plot {
		t.Helper()
		i := slices.IndexFunc(b.sections, func(s page.Section) bool { return s.Title == title })
		if i < 0 || len(b.sections[i].Plots) != plots || !bytes.Contains(written, []byte(title)) {
			t.Fatalf("the page lacks %q with %d plots", title, plots)
		}
		return b.sections[i].Plots
	}

	t.Run("montage", func(t *testing.T) {
		for _, e := range []struct {
			title       string
			least, most float64
		}{{"time", 10, 100}, {"energy", 400, 10_000}, {"cost", 0, 0.02}, {"objective", 0.3, 2}} {
			for _, solver := range montageSolvers {
				heights(t, figure(t, "MSR-GNN: "+e.title+" by size", 2)[0], solver, 1, e.least, e.most)
			}
		}
		plans, err := b.knownPlans()
		if err != nil {
			t.Fatal(err)
		}
		optimum := func(prefer string) float64 {
			return plans[slices.IndexFunc(plans, func(k knownPlan) bool { return k.name() == "montage-27 paper "+prefer })].objective
		}
		// Fewer VMs cannot beat the optimum of all five.
		for title, prefers := range map[string][]string{"VMs": {"balanced", "balanced"}, "weights": {"balanced", "time", "energy", "cost"}} {
			plot := figure(t, "MSR-GNN: objective by "+title, 2)[0]
			greedy := heights(t, plot, greedySolver, len(prefers), 0, 1)
			for _, solver := range []string{policySolver, gaSolver, milpSolver, "auto"} {
				for i, y := range heights(t, plot, solver, len(prefers), 0, 1) {
					if y < 0.999*optimum(prefers[i]) || solver != policySolver && y > greedy[i]*1.0001 {
						t.Errorf("%s by %s, case %d: %g is not between the optimum and greedy-tec's %g", solver, title, i, y, greedy[i])
					}
				}
			}
		}
	})
	t.Run("learning", func(t *testing.T) {
		if ys := heights(t, figure(t, "MSR-GNN: the learning curve", 1)[0], "validation set", b.curveEpisodes+1, -0.9, 100); ys[len(ys)-1] >= ys[0] {
			t.Errorf("training gains nothing: %v", ys)
		}
	})
	t.Run("hhrl", func(t *testing.T) {
		sizes := figure(t, "HHRL: makespan by size", 3)
		curves := figure(t, "HHRL: 120 tasks", 2)
		for _, solver := range []string{"ga", "pso", "fpso", "aco", "hhsa", "hhrl"} {
			best := heights(t, sizes[0], solver, 2, 0, 1)
			mean := heights(t, sizes[1], solver, 2, 0, 1)
			if best[0] > mean[0] || best[1] > mean[1] {
				t.Errorf("%s: the best %v is above the mean %v", solver, best, mean)
			}
			heights(t, sizes[2], solver, 2, 1e-12, 100)
			const rounds = 21 // of 96 evaluations
			heights(t, curves[1], solver, rounds, 0, 1)
			ys := heights(t, curves[0], solver, rounds, 30, 300)
			slices.Reverse(ys)
			if !slices.IsSorted(ys) || ys[0] == ys[rounds-1] {
				t.Errorf("%s does not converge: %v", solver, ys)
			}
		}
		var inBand [len(diversityBands)]float64
		for _, s := range figure(t, "HHRL: actions by diversity, 120 tasks", 1)[0].Series {
			for _, p := range s.Points {
				inBand[int(math.Round(p.X))] += p.Y
			}
		}
		if slices.Max(inBand[:]) == 0 || slices.ContainsFunc(inBand[:], func(sum float64) bool { return sum != 0 && math.Abs(sum-1) > 1e-9 }) {
			t.Errorf("the bands' shares sum to %v", inBand)
		}
	})
	t.Run("estimation", func(t *testing.T) {
		for _, plot := range figure(t, "HHRL: runtime against input size", estimationKinds) {
			heights(t, plot, "tasks", tasksOfAKind, 0, 3600)
			heights(t, plot, "fit", 2, 0, 3600)
		}
		means := figure(t, "HHRL: plans from estimates", 2)[0]
		count := len(populationSolvers)
		truth := heights(t, means, "from true runtimes", count, 1000, 3000)
		for _, source := range []string{"from size alone", "from regression"} {
			if ys := heights(t, means, source, count, 1000, 3000); slices.Min(ys) <= slices.Min(truth) {
				t.Errorf("plans %s take %v, and those from true runtimes %v", source, ys, truth)
			}
		}
	})
}

func TestFewerVMsKeepTheObjective(t *testing.T) {
	whole, err := tinyBench(t).load("hybrid/workflows/montage-27.json", "paper")
	if err != nil {
		t.Fatal(err)
	}
	weights := schedule.Figures{Time: 0.5, Energy: 0.3, Cost: 0.2}
	fewer, rescaled, err := withVMs(whole, weights, 2)
	if err != nil || len(fewer.Platform.Sites) != len(whole.Platform.Sites)-(testbedVMs-2) {
		t.Fatalf("got %+v, %v", fewer, err)
	}
	plan := func(p *tierwise.Project, w schedule.Figures) *schedule.Plan {
		plan, err := p.Plan(context.Background(), tierwise.PlanOptions{Goal: schedule.Goal{Weights: w}, Solver: "heft"})
		if err != nil {
			t.Fatal(err)
		}
		return plan
	}
	reference, p := plan(whole, weights).Reference, plan(fewer, rescaled)
	want := weights.Time*p.Time/reference.Time + weights.Energy*p.Energy/reference.Energy + weights.Cost*p.Cost/reference.Cost
	if got := p.Objective * (rescaled.Time + rescaled.Energy + rescaled.Cost); p.Reference == reference || p.Cost == 0 || math.Abs(got-want) > 1e-9 {
		t.Errorf("got %g, want %g; the references are %+v and %+v", got, want, p.Reference, reference)
	}
}

func TestAChoiceCountsInTheBandThatItWasMadeIn(t *testing.T) {
	var c choices
	err := c.add([]schedule.Round{{State: "far/high", Action: "ga"}, {State: "near/high", Action: "ga", Diversity: 0.01}, {State: "close/low", Action: "fpso", Diversity: 0.5}})
	want := "| diversity | choices | of all | the paper's | ga | aco | pso | fpso |\n|---|---|---|---|---|---|---|---|\n" +
		"| high | 2 | 67% | 19% | 100% | 0% | 0% | 0% |\n| medium | 0 | 0% | 48% |  |  |  |  |\n| low | 1 | 33% | 34% | 0% | 0% | 0% | 100% |\n"
	if got := markdown(c.section(3).Table); err != nil || got != want {
		t.Errorf("got\n%s%v", got, err)
	}
	if c.add([]schedule.Round{{State: "far/high", Action: "tabu"}}) == nil {
		t.Error("an unknown action is counted")
	}
}
