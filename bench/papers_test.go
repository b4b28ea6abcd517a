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
	tiny := setting{
		seeds: 2, evaluations: 2000, milpLimit: 200 * time.Millisecond, curveEpisodes: 4,
		montages: []int{27}, vmCounts: []int{1, testbedVMs}, bags: []int{60, 120},
	}
	return &bench{options: options{data: dataset{testenv.Shared(t, "data")}, solver: "auto", seed: 1, setting: tiny}}
}

// valuesOf gives a series' values, and fails unless it has count of them, each from least to most.
func valuesOf(t *testing.T, plot page.Plot, name string, count int, least, most float64) (ys []float64) {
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
	installed := func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	}
	if !slices.ContainsFunc([]string{"highs", "scip", "cbc"}, installed) {
		testenv.Missing(t, "highs, scip or cbc")
	}
	b := tinyBench(t)
	b.asked = paperTables
	b.output = filepath.Join(t.TempDir(), "papers.html")
	if err := b.runTables(); err != nil {
		t.Fatal(err)
	}
	html, err := os.ReadFile(b.output)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range b.figures.sections {
		text := markdown(s.Table)
		notFinite := strings.Contains(text, "NaN") || strings.Contains(text, "Inf")
		ragged := slices.ContainsFunc(s.Table, func(cells []string) bool { return len(cells) != len(s.Table[0]) })
		if len(s.Table) < 2 || notFinite || ragged {
			t.Errorf("%s has the table\n%s", s.Title, text)
		}
	}
	written := writtenPage{b, html}
	t.Run("montage", written.checkMontage)
	t.Run("learning", written.checkLearning)
	t.Run("hhrl", written.checkHHRL)
	t.Run("estimation", written.checkEstimation)
}

// writtenPage is a bench that has run the papers' experiments, with the page that it wrote.
type writtenPage struct {
	bench *bench
	html  []byte
}

// figure requires a section with so many plots, and returns them.
func (w writtenPage) figure(t *testing.T, title string, plots int) []page.Plot {
	t.Helper()
	sections := w.bench.figures.sections
	i := slices.IndexFunc(sections, func(s page.Section) bool { return s.Title == title })
	if i < 0 || len(sections[i].Plots) != plots || !bytes.Contains(w.html, []byte(title)) {
		t.Fatalf("the page lacks %q with %d plots", title, plots)
	}
	return sections[i].Plots
}

func (w writtenPage) checkMontage(t *testing.T) {
	for _, e := range []struct {
		title       string
		least, most float64
	}{{"time", 10, 100}, {"energy", 400, 10_000}, {"cost", 0, 0.02}, {"objective", 0.3, 2}} {
		for _, solver := range montageSolvers {
			valuesOf(t, w.figure(t, "MSR-GNN: "+e.title+" by size", 2)[0], solver, 1, e.least, e.most)
		}
	}
	plans, err := w.bench.data.knownPlans()
	if err != nil {
		t.Fatal(err)
	}
	optimum := func(prefer string) float64 {
		i := slices.IndexFunc(plans, func(k knownPlan) bool { return k.name() == "montage-27 paper "+prefer })
		return plans[i].objective
	}
	for title, prefers := range map[string][]string{
		"VMs":     {"balanced", "balanced"}, // Fewer VMs cannot beat the optimum of all five.
		"weights": {"balanced", "time", "energy", "cost"},
	} {
		plot := w.figure(t, "MSR-GNN: objective by "+title, 2)[0]
		greedy := valuesOf(t, plot, greedySolver, len(prefers), 0, 1)
		for _, solver := range []string{policySolver, gaSolver, milpSolver, "auto"} {
			for i, y := range valuesOf(t, plot, solver, len(prefers), 0, 1) {
				beatsOptimum := y < 0.999*optimum(prefers[i])
				losesToGreedy := solver != policySolver && y > greedy[i]*1.0001
				if beatsOptimum || losesToGreedy {
					t.Errorf("%s by %s, case %d: %g is not between the optimum and greedy-tec's %g",
						solver, title, i, y, greedy[i])
				}
			}
		}
	}
}

func (w writtenPage) checkLearning(t *testing.T) {
	curve := w.figure(t, "MSR-GNN: the learning curve", 1)[0]
	ys := valuesOf(t, curve, "validation set", w.bench.curveEpisodes+1, -0.9, 100)
	if ys[len(ys)-1] >= ys[0] {
		t.Errorf("training gains nothing: %v", ys)
	}
}

func (w writtenPage) checkHHRL(t *testing.T) {
	sizes := w.figure(t, "HHRL: makespan by size", 3)
	curves := w.figure(t, "HHRL: 120 tasks", 2)
	for _, solver := range []string{"ga", "pso", "fpso", "aco", "hhsa", "climb", "random-hh", "hhrl"} {
		best := valuesOf(t, sizes[0], solver, 2, 0, 1)
		mean := valuesOf(t, sizes[1], solver, 2, 0, 1)
		if best[0] > mean[0] || best[1] > mean[1] {
			t.Errorf("%s: the best %v is above the mean %v", solver, best, mean)
		}
		valuesOf(t, sizes[2], solver, 2, 1e-12, 100)
		const rounds = 21 // of 96 evaluations
		valuesOf(t, curves[1], solver, rounds, 0, 1)
		ys := valuesOf(t, curves[0], solver, rounds, 30, 300)
		slices.Reverse(ys)
		if !slices.IsSorted(ys) || ys[0] == ys[rounds-1] {
			t.Errorf("%s does not converge: %v", solver, ys)
		}
	}
	var inBand [len(diversityBands)]float64
	for _, s := range w.figure(t, "HHRL: actions by diversity, 120 tasks", 1)[0].Series {
		for _, p := range s.Points {
			inBand[int(math.Round(p.X))] += p.Y
		}
	}
	isPartial := func(sum float64) bool { return sum != 0 && math.Abs(sum-1) > 1e-9 }
	if slices.Max(inBand[:]) == 0 || slices.ContainsFunc(inBand[:], isPartial) {
		t.Errorf("the bands' shares sum to %v", inBand)
	}
}

func (w writtenPage) checkEstimation(t *testing.T) {
	for _, plot := range w.figure(t, "HHRL: runtime against input size", estimationKinds) {
		valuesOf(t, plot, "tasks", tasksOfAKind, 0, 3600)
		valuesOf(t, plot, "fit", 2, 0, 3600)
	}
	means := w.figure(t, "HHRL: plans from estimates", 2)[0]
	count := len(populationSolvers)
	truth := valuesOf(t, means, "from true runtimes", count, 1000, 3000)
	for _, source := range []string{"from size alone", "from regression"} {
		ys := valuesOf(t, means, source, count, 1000, 3000)
		if slices.Min(ys) <= slices.Min(truth) {
			t.Errorf("plans %s take %v, and those from true runtimes %v", source, ys, truth)
		}
	}
}

func TestFewerVMsKeepTheObjective(t *testing.T) {
	whole, err := tinyBench(t).data.load("hybrid/workflows/montage-27.json", "paper")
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
	reference := plan(whole, weights).Reference
	p := plan(fewer, rescaled)
	want := weights.Time*p.Time/reference.Time +
		weights.Energy*p.Energy/reference.Energy +
		weights.Cost*p.Cost/reference.Cost
	got := p.Objective * (rescaled.Time + rescaled.Energy + rescaled.Cost)
	if p.Reference == reference || p.Cost == 0 || math.Abs(got-want) > 1e-9 {
		t.Errorf("got %g, want %g; the references are %+v and %+v", got, want, p.Reference, reference)
	}
}

func TestAChoiceCountsInTheBandThatItWasMadeIn(t *testing.T) {
	var c choices
	err := c.add([]schedule.Round{
		{State: "far/high", Action: "ga"},
		{State: "near/high", Action: "ga", Diversity: 0.01},
		{State: "close/low", Action: "fpso", Diversity: 0.5},
	})
	const want = `| diversity | choices | of all | the paper's | ga | aco | pso | fpso |
|---|---|---|---|---|---|---|---|
| high | 2 | 67% | 19% | 100% | 0% | 0% | 0% |
| medium | 0 | 0% | 48% |  |  |  |  |
| low | 1 | 33% | 34% | 0% | 0% | 0% | 100% |
`
	if got := markdown(c.section("3 tasks").Table); err != nil || got != want {
		t.Errorf("got\n%s%v", got, err)
	}
	if err := c.add([]schedule.Round{{State: "far/high", Action: "tabu"}}); err == nil {
		t.Error("an unknown action is counted")
	}
}
