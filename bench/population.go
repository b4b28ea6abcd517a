package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"

	"github.com/tierwise/tierwise"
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

func (b *bench) compare(w *workflow.Workflow, p *platform.Platform) (*schedule.Comparison, error) {
	project, err := tierwise.NewProject(w, p)
	if err != nil {
		return nil, err
	}
	solvers := populationSolvers
	if b.solver != "auto" {
		solvers = strings.Split(b.solver, ",")
	}
	return project.Compare(context.Background(), tierwise.CompareOptions{
		PlanOptions: tierwise.PlanOptions{Goal: schedule.Goal{Weights: schedule.Figures{Time: 1}}, Seed: b.seed, TimeLimit: b.limit},
		Solvers:     solvers, Seeds: b.seeds,
	})
}

func (b *bench) printStandings(name string, w *workflow.Workflow, p *platform.Platform) error {
	c, err := b.compare(w, p)
	if err != nil {
		return err
	}
	for _, s := range c.Solvers {
		if s.Error != "" {
			return fmt.Errorf("%s: %s", s.Solver, s.Error)
		}
		seconds := s.Time / s.Mean // of makespan in a unit of the objective
		fmt.Printf("| %s | %s | %.2f | %.2f | %.2g | %s | %.2f s |\n", name, s.Solver, s.Best*seconds, s.Time,
			s.Spread*s.Spread*seconds*seconds, percent(1+*s.Gap), s.SolveSeconds)
	}
	return nil
}

const standingsHeader = "| tasks | solver | best | mean | variance | gap to bound | solve |\n|---|---|---|---|---|---|---|"

// hhrl repeats the HHRL paper's experiment.
func (b *bench) hhrl() error {
	fmt.Println(standingsHeader)
	for _, tasks := range []int{500, 1000, 3000, 5000} {
		if !b.wants(strconv.Itoa(tasks)) {
			continue
		}
		dice := rand.New(rand.NewPCG(b.seed, 0))
		p, lengths := cloud(dice), make([]float64, tasks)
		for i := range lengths {
			lengths[i] = 1000 + 49_000*dice.Float64()
		}
		if err := b.printStandings(strconv.Itoa(tasks), cloudlets(lengths, dice), p); err != nil {
			return err
		}
	}
	return nil
}

// gocj puts the lengths of Google Cloud Jobs in the same setting.
func (b *bench) gocj() error {
	fmt.Println(standingsHeader)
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
		if err := b.printStandings(tasks, cloudlets(lengths, dice), p); err != nil {
			return err
		}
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
		if cases++; totals == nil {
			totals = make([]schedule.Standing, len(c.Solvers))
		}
		for i, s := range c.Solvers {
			t, scale := &totals[i], s.Time/s.Mean/r.number("best_recomputed_from_sol")
			t.Solver, t.Best, t.Mean, t.Spread, t.SolveSeconds = s.Solver, t.Best+s.Best*scale, t.Mean+s.Mean*scale, t.Spread+s.Spread*scale, t.SolveSeconds+s.SolveSeconds
		}
	}
	fmt.Println("| solver | best | mean | spread | solve |\n|---|---|---|---|---|")
	for _, t := range totals {
		fmt.Printf("| %s | %s | %s | %.2f%% | %.2f s |\n", t.Solver, percent(t.Best/cases), percent(t.Mean/cases), 100*t.Spread/cases, t.SolveSeconds/cases)
	}
	return nil
}
