package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format/history"
	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

const (
	estimationKinds = 3
	tasksOfAKind    = 100
	folds           = 10
	// tracedMIPS is the speed, among the paper's VMs, that the traced machines are taken to have.
	tracedMIPS = 1000
)

// estimationResult is the outcome of the HHRL paper's experiment on estimates.
type estimationResult struct {
	Kinds   []tracedKind
	Solvers []trueMakespans
}

// tracedKind is the tasks of one kind in one trace.
type tracedKind struct {
	Trace, Name string
	Tasks       []tracedTask
	// Variation is the standard deviation of the input sizes over their mean, before tasks are drawn.
	Variation float64
	// Fit is of seconds on input bytes, over all of Tasks.
	Fit regress.Line
}

// tracedTask has a task's sizes, its true seconds, and two estimates of them that did not see it.
type tracedTask struct{ Input, Output, Seconds, ByRegression, BySize float64 }

// trueMakespans holds, for each seed, how long a solver's plans really take, by what they were made from.
type trueMakespans struct {
	Solver                        string
	BySize, ByRegression, ByTruth []float64
}

func (b *populationTables) estimation() error {
	result, err := b.measureEstimation()
	if err != nil {
		return err
	}
	b.figures.show(result.fits(), result.plans(b.effort()))
	return nil
}

func (b *populationTables) measureEstimation() (*estimationResult, error) {
	kinds, err := b.variedKinds()
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(b.seed, 0))
	p := cloud(random)
	for i := range kinds {
		k := &kinds[i]
		random.Shuffle(len(k.Tasks), func(i, j int) { k.Tasks[i], k.Tasks[j] = k.Tasks[j], k.Tasks[i] })
		k.Tasks = k.Tasks[:tasksOfAKind]
		k.Fit = regress.Fit(points(k.Tasks, func(int) bool { return true }))
	}
	crossValidate(kinds)
	var tasks []tracedTask
	for _, k := range kinds {
		tasks = append(tasks, k.Tasks...)
	}
	// Kinds arrive mixed, which matters to fifo.
	random.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })

	result := &estimationResult{Kinds: kinds}
	var bySize, byRegression, truth assumedProblem
	err = errors.Join(
		bySize.set(tasks, p, func(t tracedTask) float64 { return t.BySize }),
		byRegression.set(tasks, p, func(t tracedTask) float64 { return t.ByRegression }),
		truth.set(tasks, p, func(t tracedTask) float64 { return t.Seconds }),
	)
	if err != nil {
		return nil, err
	}
	for _, name := range b.compared() {
		m := trueMakespans{Solver: name}
		var errs [3]error
		m.BySize, errs[0] = b.replay(name, bySize, truth)
		m.ByRegression, errs[1] = b.replay(name, byRegression, truth)
		m.ByTruth, errs[2] = b.replay(name, truth, truth)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		result.Solvers = append(result.Solvers, m)
	}
	return result, nil
}

// variedKinds picks, of the kinds with enough tasks in one trace, those whose input sizes vary most,
// and at most one of each application. It never looks at a runtime.
func (b *populationTables) variedKinds() ([]tracedKind, error) {
	folder := filepath.Join(b.data.dir, "wfinstances")
	paths, err := filepath.Glob(filepath.Join(folder, "*.json*"))
	if err != nil {
		return nil, err
	}
	var candidates, chosen []tracedKind
	for _, path := range paths {
		records, _, err := history.Read(path)
		if err != nil {
			return nil, err
		}
		trace, _, _ := strings.Cut(filepath.Base(path), ".json")
		candidates = append(candidates, largeKinds(trace, records)...)
	}
	slices.SortFunc(candidates, func(a, b tracedKind) int {
		mostVariedFirst := cmp.Compare(b.Variation, a.Variation)
		return cmp.Or(mostVariedFirst, cmp.Compare(a.Trace, b.Trace), cmp.Compare(a.Name, b.Name))
	})
	for _, k := range candidates {
		application, _, _ := strings.Cut(k.Trace, "-")
		sameApplication := func(c tracedKind) bool { return strings.HasPrefix(c.Trace, application+"-") }
		if !slices.ContainsFunc(chosen, sameApplication) {
			chosen = append(chosen, k)
		}
	}
	if len(chosen) < estimationKinds {
		return nil, fmt.Errorf("%s: %d applications have a kind with %d tasks of varying size, and %d are needed",
			folder, len(chosen), tasksOfAKind, estimationKinds)
	}
	return chosen[:estimationKinds], nil
}

func largeKinds(trace string, records []history.Record) (kinds []tracedKind) {
	byKind := map[string][]tracedTask{}
	for _, r := range records {
		if r.InputBytes != nil && r.OutputBytes != nil {
			task := tracedTask{Input: *r.InputBytes, Output: *r.OutputBytes, Seconds: r.Seconds}
			byKind[r.Kind] = append(byKind[r.Kind], task)
		}
	}
	for name, tasks := range byKind {
		sizes := make([]float64, len(tasks))
		for i, t := range tasks {
			sizes[i] = t.Input
		}
		mean, deviation := stat.MeanStdDev(sizes, nil)
		if len(tasks) >= tasksOfAKind && deviation > 0 {
			kinds = append(kinds, tracedKind{Trace: trace, Name: name, Tasks: tasks, Variation: deviation / mean})
		}
	}
	return kinds
}

func points(tasks []tracedTask, keep func(index int) bool) (kept []regress.Point) {
	for i, t := range tasks {
		if keep(i) {
			kept = append(kept, regress.Point{X: t.Input, Y: t.Seconds})
		}
	}
	return kept
}

// crossValidate estimates each fold from the others: by its kind's line, and by one rate for all
// kinds. That rate gets the total work right, so that size alone errs only in telling tasks apart.
func crossValidate(kinds []tracedKind) {
	for fold := range folds {
		lines := make([]regress.Line, len(kinds))
		var seconds, bytes float64
		for i, k := range kinds {
			seen := points(k.Tasks, func(index int) bool { return index%folds != fold })
			lines[i] = regress.Fit(seen)
			for _, point := range seen {
				seconds += point.Y
				bytes += point.X
			}
		}
		for i, k := range kinds {
			for index := fold; index < len(k.Tasks); index += folds {
				t := &k.Tasks[index]
				t.ByRegression = lines[i].At(t.Input)
				t.BySize = t.Input * seconds / bytes
			}
		}
	}
}

// assumedProblem is the problem under one set of runtimes. Its floor is proven once, for all solvers and seeds.
type assumedProblem struct {
	problem *model.Problem
	floor   float64
}

func (a *assumedProblem) set(tasks []tracedTask, p *platform.Platform, seconds func(tracedTask) float64) error {
	w := &workflow.Workflow{}
	for _, t := range tasks {
		addCloudlet(w, seconds(t)*tracedMIPS, t.Input, t.Output)
	}
	project, err := tierwise.NewProject(w, p)
	if err != nil {
		return err
	}
	goal := schedule.Goal{Weights: schedule.Figures{Time: 1}}
	plan, err := project.Plan(context.Background(), tierwise.PlanOptions{Goal: goal, Solver: "max-min"})
	if err != nil {
		return err
	}
	a.floor = plan.LowerBound
	a.problem, err = model.Compile(project.Graph, p, goal)
	return err
}

// replay plans with the assumed runtimes, and times each plan's sites and order with the true ones.
func (b *populationTables) replay(name string, assumed, truth assumedProblem) (makespans []float64, err error) {
	solve, err := solver.Named(name)
	if err != nil {
		return nil, err
	}
	seeds := max(1, b.seeds)
	if solver.FamilyOf(name) == solver.List {
		seeds = 1
	}
	for n := range uint64(seeds) {
		solution, err := solve(context.Background(), assumed.problem, solver.Options{
			Seed: b.seed + n, Evaluations: b.evaluations, Floor: func() float64 { return assumed.floor },
		})
		if err != nil {
			return nil, err
		}
		solution, err = truth.problem.SolutionOf(model.NewEvaluator(assumed.problem).Plan(solution))
		if err != nil {
			return nil, err
		}
		plan := model.NewEvaluator(truth.problem).Plan(solution)
		if _, err := checker.Check(truth.problem.Graph, truth.problem.Platform, plan); err != nil {
			return nil, err
		}
		makespans = append(makespans, plan.Time)
	}
	return makespans, nil
}
