package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// populationTables repeat the HHRL paper's experiments, which compare the population solvers.
type populationTables struct {
	*options
	figures *figures
}

var populationSolvers = []string{
	"fifo", "max-min", "ga", "pso", "fpso", "aco", "hhsa", "climb", "random-hh", "hhrl", "auto",
}

// cloud is the HHRL paper's setting: a device that only submits, and VMs that run one task at a time
// at cores × MIPS. The paper's own table of sizes is not in our copy, so these are drawn.
func cloud(random *rand.Rand) *platform.Platform {
	broker := platform.NewSite("broker", platform.Device)
	broker.Cores = 0
	p := &platform.Platform{Network: platform.Ideal, Sites: []platform.Site{broker}}
	for i := range 20 {
		vm := platform.NewSite(fmt.Sprint("vm", i), platform.VM)
		vm.Speed = float64(1+random.IntN(4)) * (500 + 1500*random.Float64())
		vm.Up = (100 + 900*random.Float64()) * 1e6 / 8
		vm.Down = vm.Up
		p.Sites = append(p.Sites, vm)
	}
	return p
}

// cloudlets has a task for each length, in millions of instructions, with an input and a result.
func cloudlets(lengths []float64, random *rand.Rand) *workflow.Workflow {
	w := &workflow.Workflow{}
	for _, length := range lengths {
		inputBytes := (1 + 49*random.Float64()) * 1e6
		outputBytes := (1 + 9*random.Float64()) * 1e6
		addCloudlet(w, length, inputBytes, outputBytes)
	}
	return w
}

// addCloudlet adds an independent task with one input and one result.
func addCloudlet(w *workflow.Workflow, length, inputBytes, outputBytes float64) {
	id := strconv.Itoa(len(w.Tasks))
	input := workflow.File{Name: "in" + id, Size: &inputBytes}
	output := workflow.File{Name: "out" + id, Size: &outputBytes}
	w.Files = append(w.Files, input, output)
	w.Tasks = append(w.Tasks, workflow.Task{
		ID: id, Kind: "task", Runtime: &length, Inputs: []string{input.Name}, Outputs: []string{output.Name},
	})
}

// compared lists the solvers of the tables that compare them.
func (b *populationTables) compared() []string {
	if b.solver != "auto" {
		return strings.Split(b.solver, ",")
	}
	return populationSolvers
}

// compareAll fails unless every run finds a plan.
func compareAll(project *tierwise.Project, opts tierwise.CompareOptions) (*schedule.Comparison, error) {
	c, err := project.Compare(context.Background(), opts)
	if err != nil {
		return nil, err
	}
	for _, s := range c.Solvers {
		if s.Error != "" {
			return nil, fmt.Errorf("%s: %s", s.Solver, s.Error)
		}
	}
	return c, nil
}

// solverComparison is a comparison of makespans, with the rounds of every run.
type solverComparison struct {
	*schedule.Comparison
	tasks    int
	searches []page.Search
}

// runsOf is nil for a solver that has no rounds.
func (r *solverComparison) runsOf(solver string) (runs []page.Search) {
	for _, s := range r.searches {
		if s.Solver == solver && s.Rounds != nil {
			runs = append(runs, s)
		}
	}
	return runs
}

func (b *populationTables) compare(w *workflow.Workflow, p *platform.Platform) (*solverComparison, error) {
	project, err := tierwise.NewProject(w, p)
	if err != nil {
		return nil, err
	}
	r := &solverComparison{tasks: len(w.Tasks)}
	r.Comparison, err = compareAll(project, tierwise.CompareOptions{
		PlanOptions: tierwise.PlanOptions{
			Goal:        schedule.Goal{Weights: schedule.Figures{Time: 1}},
			Seed:        b.seed,
			TimeLimit:   b.limit,
			Evaluations: b.evaluations,
			Trace: func(round schedule.Round) {
				run := &r.searches[len(r.searches)-1]
				run.Rounds = append(run.Rounds, round)
			},
		},
		Solvers: b.compared(), Seeds: b.seeds,
		Progress: func(solver string, _ uint64) { r.searches = append(r.searches, page.Search{Solver: solver}) },
	})
	return r, err
}

// hhrl repeats the HHRL paper's experiment.
func (b *populationTables) hhrl() error {
	var comparisons []*solverComparison
	for _, tasks := range b.bags {
		if !b.wants(strconv.Itoa(tasks)) {
			continue
		}
		random := rand.New(rand.NewPCG(b.seed, 0))
		p := cloud(random)
		lengths := make([]float64, tasks)
		for i := range lengths {
			lengths[i] = 1000 + 49_000*random.Float64()
		}
		r, err := b.compare(cloudlets(lengths, random), p)
		if err != nil {
			return err
		}
		comparisons = append(comparisons, r)
		b.figures.show(r.section(fmt.Sprintf("HHRL: %d tasks", tasks), b.comparisonEffort()))
		if err := b.showChoices(fmt.Sprint(tasks, " tasks"), r.runsOf("hhrl")); err != nil {
			return err
		}
	}
	if comparisons != nil {
		b.figures.show(bySize(comparisons))
	}
	return nil
}

// showChoices shows what hhrl chose in some runs, if there are any.
func (b *populationTables) showChoices(cases string, runs []page.Search) error {
	if runs == nil {
		return nil
	}
	var chosen choices
	for _, run := range runs {
		if err := chosen.add(run.Rounds); err != nil {
			return err
		}
	}
	s := chosen.section(cases)
	state, share := commonestState(runs)
	s.Note += fmt.Sprintf(" The commonest state, %s, has %.0f%% of the choices.", state, 100*share)
	b.figures.show(s)
	return nil
}

func (b *populationTables) comparisonEffort() string {
	if b.limit > 0 {
		return fmt.Sprintf("Each solver that searches has %d seeds of %v.", b.seeds, b.limit)
	}
	return b.effort()
}

// gocj puts the lengths of Google Cloud Jobs in the same setting.
func (b *populationTables) gocj() error {
	for _, tasks := range []string{"100", "500", "1000"} {
		if !b.wants(tasks) {
			continue
		}
		path := b.data.find("gocj", "GoCJ_Dataset_"+tasks+".txt")
		project, err := tierwise.Load(path, tierwise.LoadOptions{Machines: 1})
		if err != nil {
			return err
		}
		var lengths []float64
		for _, job := range project.Graph.Workflow.Tasks {
			lengths = append(lengths, job.BaseRuntime())
		}
		random := rand.New(rand.NewPCG(b.seed, 0))
		p := cloud(random)
		r, err := b.compare(cloudlets(lengths, random), p)
		if err != nil {
			return err
		}
		b.figures.show(r.section("GoCJ: "+tasks+" tasks", b.comparisonEffort()))
	}
	return nil
}
