package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

const (
	policySolver = "msr-gnn"
	gaSolver     = "hybrid-ga"
	greedySolver = "greedy-tec"
	milpSolver   = "milp"
	// testbedVMs is how many VMs the platform "paper" has.
	testbedVMs = 5
)

// montageSolvers lists the solvers that use the weights before milp, and those that ignore them after it.
var montageSolvers = []string{
	policySolver, gaSolver, greedySolver, "auto", milpSolver, "greedy-t", "greedy-e", "greedy-c",
}

// montageTables repeat the MSR-GNN paper's comparisons.
type montageTables struct {
	*options
	figures *figures
}

// montageCase is a Montage on the first VMs of a testbed like the MSR-GNN paper's.
type montageCase struct {
	tasks, vms int
	prefer     string
}

// caseResult is how the solvers did on a case.
type caseResult struct {
	montageCase
	// scores follows montageSolvers.
	scores  []score
	program schedule.Program
	bound   float64
	// known is nil where VMs are left out.
	known *knownPlan
}

func (c *caseResult) of(solver string) score { return c.scores[slices.Index(montageSolvers, solver)] }

// sweep is cases that differ in one thing.
type sweep struct {
	varied  string
	labels  []string
	results []*caseResult
}

// montageResult is the outcome of the MSR-GNN paper's comparisons. A case that is in several sweeps
// is solved once, and is once in all.
type montageResult struct {
	sizes, vms, weights sweep
	all                 []*caseResult
}

func (b *montageTables) montage() error {
	result, err := b.measureMontage()
	if err != nil {
		return err
	}
	b.figures.show(result.sections(fmt.Sprintf("%s milp has %v.", b.effort(), b.milpTime()))...)
	return nil
}

func (b *montageTables) measureMontage() (*montageResult, error) {
	r := &montageResult{sizes: sweep{varied: "tasks"}, vms: sweep{varied: "VMs"}, weights: sweep{varied: "weights"}}
	add := func(s *sweep, label string, c montageCase) {
		i := slices.IndexFunc(r.all, func(other *caseResult) bool { return other.montageCase == c })
		if i < 0 {
			i = len(r.all)
			r.all = append(r.all, &caseResult{montageCase: c})
		}
		s.labels = append(s.labels, label)
		s.results = append(s.results, r.all[i])
	}
	for _, tasks := range b.montages {
		add(&r.sizes, strconv.Itoa(tasks), montageCase{tasks, testbedVMs, "balanced"})
	}
	// The paper does not say on which workflow it varies VMs and weights.
	middle := b.montages[len(b.montages)/2]
	for _, vms := range b.vmCounts {
		add(&r.vms, strconv.Itoa(vms), montageCase{middle, vms, "balanced"})
	}
	for _, prefer := range []string{"balanced", "time", "energy", "cost"} {
		add(&r.weights, prefer, montageCase{middle, testbedVMs, prefer})
	}
	plans, err := b.data.knownPlans()
	if err != nil {
		return nil, err
	}
	for _, c := range r.all {
		name := fmt.Sprintf("montage-%d paper %s", c.tasks, c.prefer)
		i := slices.IndexFunc(plans, func(k knownPlan) bool { return k.name() == name })
		if i < 0 {
			return nil, fmt.Errorf("the best known plans lack %s", name)
		}
		if err := b.solveCase(c, plans[i]); err != nil {
			return nil, fmt.Errorf("%s with %d VMs: %w", name, c.vms, err)
		}
	}
	return r, nil
}

// solveCase runs every solver on a case, given the best known plan for it on the whole testbed.
func (b *montageTables) solveCase(c *caseResult, known knownPlan) error {
	project, err := b.data.load(known.workflow, known.platform)
	if err != nil {
		return err
	}
	weights := known.weights
	if c.vms == testbedVMs {
		c.known = &known
	} else {
		project, weights, err = withVMs(project, weights, c.vms)
		if err != nil {
			return err
		}
	}
	// Planning scales the weights to sum to 1.
	scale := weights.Time + weights.Energy + weights.Cost
	exact, err := b.solveMILP(project, weights, "")
	if err != nil {
		return err
	}
	opts := tierwise.CompareOptions{Seeds: b.seeds}
	opts.Goal.Weights = weights
	opts.Seed = b.seed
	opts.Evaluations = b.evaluations
	if b.model != "" {
		opts.Model, err = tierwise.ReadModel(b.model)
		if err != nil {
			return err
		}
	}
	at := slices.Index(montageSolvers, milpSolver)
	opts.Solvers = slices.Concat(montageSolvers[:at], montageSolvers[at+1:])
	others, err := compareAll(project, opts)
	if err != nil {
		return err
	}
	for _, s := range others.Solvers {
		c.scores = append(c.scores, score{s.Figures, s.Mean * scale})
	}
	c.scores = slices.Insert(c.scores, at, score{exact.Figures, exact.Objective * scale})
	c.program = *exact.Program
	c.bound = others.LowerBound * scale
	return nil
}

// withVMs keeps a project's first VMs. That changes the reference for cost, so it also returns the
// weights under which a second, a joule and a dollar count as much as they did.
func withVMs(whole *tierwise.Project, weights schedule.Figures, vms int) (*tierwise.Project, schedule.Figures, error) {
	fewer := *whole.Platform
	fewer.Sites = nil
	for _, s := range whole.Platform.Sites {
		if s.Kind == platform.VM {
			vms--
			if vms < 0 {
				continue
			}
		}
		fewer.Sites = append(fewer.Sites, s)
	}
	project, err := tierwise.NewProject(whole.Graph.Workflow, &fewer)
	if err != nil {
		return nil, weights, err
	}
	before, err := model.Compile(whole.Graph, whole.Platform, schedule.Goal{Weights: weights})
	if err != nil {
		return nil, weights, err
	}
	after, err := model.Compile(project.Graph, project.Platform, schedule.Goal{Weights: weights})
	if err != nil {
		return nil, weights, err
	}
	rate := before.Rates
	reference := after.Reference
	return project, schedule.Figures{
		Time:   rate.Time * reference.Time,
		Energy: rate.Energy * reference.Energy,
		Cost:   rate.Cost * reference.Cost,
	}, nil
}
