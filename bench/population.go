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

var populationSolvers = []string{"fifo", "max-min", "ga", "pso", "fpso", "aco", "hhsa", "hhrl", "auto"}

// cloud is the HHRL paper's setting: a device that only submits, and VMs that run one task at a time
// at cores × MIPS. The paper's own table of sizes is not in our copy, so these are drawn.
func cloud(dice *rand.Rand) *platform.Platform {
	broker := platform.NewSite("broker", platform.Device)
	broker.Cores = 0
	p := &platform.Platform{Network: platform.Ideal, Sites: []platform.Site{broker}}
	for i := range 20 {
		vm := platform.NewSite(fmt.Sprint("vm", i), platform.VM)
		vm.Speed = float64(1+dice.IntN(4)) * (500 + 1500*dice.Float64())
		vm.Up = (100 + 900*dice.Float64()) * 1e6 / 8
		vm.Down = vm.Up
		p.Sites = append(p.Sites, vm)
	}
	return p
}

// cloudlets has a task for each length, in millions of instructions, with an input and a result.
func cloudlets(lengths []float64, dice *rand.Rand) *workflow.Workflow {
	w := &workflow.Workflow{}
	for i := range lengths {
		id := strconv.Itoa(i)
		w.Tasks = append(w.Tasks, workflow.Task{ID: id, Kind: "task", Runtime: &lengths[i], Inputs: []string{"in" + id}, Outputs: []string{"out" + id}})
		w.Files = append(w.Files,
			workflow.File{Name: "in" + id, Size: new((1 + 49*dice.Float64()) * 1e6)}, workflow.File{Name: "out" + id, Size: new((1 + 9*dice.Float64()) * 1e6)})
	}
	return w
}

// compared lists the solvers of the tables that compare them.
func (b *bench) compared() []string {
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

// race is a comparison of makespans, with the rounds of every run.
type race struct {
	*schedule.Comparison
	tasks    int
	searches []page.Search
}

// runsOf is nil for a solver that has no rounds.
func (r *race) runsOf(solver string) (runs []page.Search) {
	for _, s := range r.searches {
		if s.Solver == solver && s.Rounds != nil {
			runs = append(runs, s)
		}
	}
	return runs
}

func (b *bench) compare(w *workflow.Workflow, p *platform.Platform) (*race, error) {
	project, err := tierwise.NewProject(w, p)
	if err != nil {
		return nil, err
	}
	r := &race{tasks: len(w.Tasks)}
	r.Comparison, err = compareAll(project, tierwise.CompareOptions{
		PlanOptions: tierwise.PlanOptions{
			Goal: schedule.Goal{Weights: schedule.Figures{Time: 1}}, Seed: b.seed, TimeLimit: b.limit, Evaluations: b.evaluations,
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
func (b *bench) hhrl() error {
	var races []*race
	for _, tasks := range b.bags {
		if !b.wants(strconv.Itoa(tasks)) {
			continue
		}
		dice := rand.New(rand.NewPCG(b.seed, 0))
		p := cloud(dice)
		lengths := make([]float64, tasks)
		for i := range lengths {
			lengths[i] = 1000 + 49_000*dice.Float64()
		}
		r, err := b.compare(cloudlets(lengths, dice), p)
		if err != nil {
			return err
		}
		races = append(races, r)
		b.show(r.section(fmt.Sprintf("HHRL: %d tasks", tasks), b.raceEffort()))
		var chosen choices
		for _, run := range r.runsOf("hhrl") {
			if err := chosen.add(run.Rounds); err != nil {
				return err
			}
		}
		if chosen != (choices{}) {
			b.show(chosen.section(tasks))
		}
	}
	if races != nil {
		b.show(bySize(races))
	}
	return nil
}

func (b *bench) raceEffort() string {
	if b.limit > 0 {
		return fmt.Sprintf("Each solver that searches has %d seeds of %v.", b.seeds, b.limit)
	}
	return b.effort()
}

// gocj puts the lengths of Google Cloud Jobs in the same setting.
func (b *bench) gocj() error {
	for _, tasks := range []string{"100", "500", "1000"} {
		if !b.wants(tasks) {
			continue
		}
		project, err := tierwise.Load(b.find("gocj", "GoCJ_Dataset_"+tasks+".txt"), tierwise.LoadOptions{Machines: 1})
		if err != nil {
			return err
		}
		var lengths []float64
		for _, job := range project.Graph.Workflow.Tasks {
			lengths = append(lengths, job.BaseRuntime())
		}
		dice := rand.New(rand.NewPCG(b.seed, 0))
		p := cloud(dice)
		r, err := b.compare(cloudlets(lengths, dice), p)
		if err != nil {
			return err
		}
		b.show(r.section("GoCJ: "+tasks+" tasks", b.raceEffort()))
	}
	return nil
}

// braun averages over the twelve matrices, as shares of each one's best published makespan.
func (b *bench) braun() error {
	rows, err := b.rows("hcsp/bounds.csv")
	if err != nil {
		return err
	}
	var totals []schedule.Standing
	cases := 0.0
	for _, r := range rows {
		name := r.text("instance")
		if !strings.HasPrefix(name, "512x16") || !b.wants(name) {
			continue
		}
		project, err := tierwise.Load(b.find("hcsp", name), tierwise.LoadOptions{})
		if err != nil {
			return err
		}
		c, err := b.compare(project.Graph.Workflow, project.Platform)
		if err != nil {
			return err
		}
		cases++
		if totals == nil {
			totals = make([]schedule.Standing, len(c.Solvers))
		}
		for i, s := range c.Solvers {
			t := &totals[i]
			scale := s.Time / s.Mean / r.number("best_recomputed_from_sol")
			t.Solver = s.Solver
			t.Best = t.Best + s.Best*scale
			t.Mean = t.Mean + s.Mean*scale
			t.Spread = t.Spread + s.Spread*scale
			t.SolveSeconds = t.SolveSeconds + s.SolveSeconds
		}
	}
	fmt.Println("| solver | best | mean | spread | solve |\n|---|---|---|---|---|")
	for _, t := range totals {
		fmt.Printf("| %s | %s | %s | %.2f%% | %.2f s |\n", t.Solver, percent(t.Best/cases), percent(t.Mean/cases), 100*t.Spread/cases, t.SolveSeconds/cases)
	}
	return nil
}
