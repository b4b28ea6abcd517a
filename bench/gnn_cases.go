package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/plan/solver/search"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// A Montage that has no published plan gets so many runs of auto.
const longRuns, longEvaluations = 2, 150_000

// knownCase is a problem with the objectives of its best known plan and of Greedy-TEC's.
type knownCase struct {
	*model.Problem
	name          string
	known, greedy float64
}

// caseSet is some cases on which a policy is measured. It makes them from the published plans that it selects.
type caseSet struct {
	name    string
	selects func(knownPlan) bool
	vary    func(knownPlan, *tierwise.Project) ([]knownCase, error)
}

var (
	testbedSet = caseSet{"Montages, the paper's testbed", knownPlan.isOnTestbed, asPublished}
	traceSet   = caseSet{"real traces", knownPlan.isTrace, asPublished}

	policySets = []caseSet{
		testbedSet,
		{"Montages, 1 to 4 of its VMs", knownPlan.isOnTestbed, withFewerVMs},
		{"Montages of other sizes, the testbed", knownPlan.isSmallestOnTestbed, inOtherSizes},
		{"Montages, home and campus", knownPlan.isMontageElsewhere, asPublished},
		traceSet,
		{"the money goal", knownPlan.isBalancedTrace, inMoney},
		{"pools", knownPlan.isBalancedTraceOnCampus, onPools},
		{"resources", knownPlan.isBalancedTraceOnCampus, withResources},
	}
)

func (k knownPlan) isTrace() bool            { return strings.HasPrefix(k.workflow, "wfinstances/") }
func (k knownPlan) isOnTestbed() bool        { return k.platform == "paper" }
func (k knownPlan) isMontageElsewhere() bool { return !k.isTrace() && !k.isOnTestbed() }
func (k knownPlan) isBalancedTrace() bool    { return k.isTrace() && k.prefer == "balanced" }

func (k knownPlan) isSmallestOnTestbed() bool {
	return k.isOnTestbed() && shortName(k.workflow) == "montage-27"
}

func (k knownPlan) isBalancedTraceOnCampus() bool {
	return k.isBalancedTrace() && k.platform == "campus"
}

func (s caseSet) cases(data dataset) (cases []knownCase, err error) {
	plans, err := data.knownPlans()
	if err != nil {
		return nil, err
	}
	for _, known := range plans {
		if !s.selects(known) {
			continue
		}
		project, err := data.load(known.workflow, known.platform)
		if err != nil {
			return nil, err
		}
		varied, err := s.vary(known, project)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", known.name(), err)
		}
		cases = append(cases, varied...)
	}
	return cases, nil
}

// newCase leaves the best known objective for the caller to fill in.
func newCase(name string, w *workflow.Workflow, on *platform.Platform, goal schedule.Goal) (knownCase, error) {
	g, err := w.Graph()
	if err != nil {
		return knownCase{}, err
	}
	p, err := model.Compile(g, on, goal)
	if err != nil {
		return knownCase{}, err
	}
	e := model.NewEvaluator(p)
	greedy := e.Evaluate(list.Greedy(e, p.Goal.Weights)).Objective
	return knownCase{Problem: p, name: name, known: math.Inf(1), greedy: greedy}, nil
}

// search stands in for a published plan with the best of some runs of auto, which do not start from the policy's plan.
func (c *knownCase) search(runs uint64, evaluations int) {
	for seed := range runs {
		opts := search.Options{Seed: seed, Evaluations: evaluations, NoPolicy: true}
		solution := search.Solve(context.Background(), c.Problem, opts)
		c.known = min(c.known, model.NewEvaluator(c.Problem).Evaluate(solution).Objective)
	}
}

// searchedCase is a case whose best known plan is that of auto at its default effort.
func searchedCase(name string, w *workflow.Workflow, on *platform.Platform, goal schedule.Goal) ([]knownCase, error) {
	c, err := newCase(name, w, on, goal)
	if err != nil {
		return nil, err
	}
	c.search(1, 0)
	return []knownCase{c}, nil
}

func asPublished(known knownPlan, project *tierwise.Project) ([]knownCase, error) {
	c, err := newCase(known.name(), project.Graph.Workflow, project.Platform, schedule.Goal{Weights: known.weights})
	c.known = known.objective
	return []knownCase{c}, err
}

func withFewerVMs(known knownPlan, whole *tierwise.Project) (cases []knownCase, err error) {
	for vms := 1; vms < testbedVMs; vms++ {
		project, weights, err := withVMs(whole, known.weights, vms)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("%s, %d VMs", known.name(), vms)
		c, err := newCase(name, project.Graph.Workflow, project.Platform, schedule.Goal{Weights: weights})
		if err != nil {
			return nil, err
		}
		c.search(longRuns, longEvaluations)
		cases = append(cases, c)
	}
	return cases, nil
}

// inOtherSizes generates Montages whose projections take as long, and are as large, as those of the published ones.
func inOtherSizes(known knownPlan, project *tierwise.Project) (cases []knownCase, err error) {
	for _, tasks := range []int{20, 40, 65, 100} {
		w, err := generate.Workflow("montage", generate.Options{Tasks: tasks, Runtime: 16, Size: 8.3e6, Seed: 1})
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("montage-%d %s %s", tasks, known.platform, known.prefer)
		c, err := newCase(name, w, project.Platform, schedule.Goal{Weights: known.weights})
		if err != nil {
			return nil, err
		}
		c.search(longRuns, longEvaluations)
		cases = append(cases, c)
	}
	return cases, nil
}

func inMoney(known knownPlan, project *tierwise.Project) ([]knownCase, error) {
	name := shortName(known.workflow) + " " + known.platform
	return searchedCase(name, project.Graph.Workflow, project.Platform, schedule.Goal{})
}

// onPools offers five pools of machines that start on demand, and nothing else.
func onPools(known knownPlan, project *tierwise.Project) ([]knownCase, error) {
	const members = 10
	pools := generate.Pools(generate.MachineTypes(1), members)
	return searchedCase(shortName(known.workflow), project.Graph.Workflow, pools, schedule.Goal{})
}

// withResources lets each task of the heaviest kind hold a GPU, of which every second VM has two; and then a licence,
// of which the platform has six.
func withResources(known knownPlan, project *tierwise.Project) ([]knownCase, error) {
	const licence = "licence"
	on := *project.Platform
	on.Resources = []platform.Supply{{Name: licence, Amount: 6}}
	on.Sites = slices.Clone(on.Sites)
	vms := 0
	for i := range on.Sites {
		if on.Sites[i].Kind != platform.VM {
			continue
		}
		if vms%2 == 0 {
			on.Sites[i].Resources = []platform.Supply{{Name: platform.GPU, Amount: 2}}
		}
		vms++
	}
	var cases []knownCase
	for _, resource := range []string{platform.GPU, licence} {
		w := needing(project.Graph.Workflow, resource)
		c, err := searchedCase(shortName(known.workflow)+" "+resource, w, &on, schedule.Balanced())
		if err != nil {
			return nil, err
		}
		cases = append(cases, c...)
	}
	return cases, nil
}

// needing returns a copy of a workflow in which the kind of task with the most runtime holds one of a resource.
func needing(original *workflow.Workflow, resource string) *workflow.Workflow {
	w := *original
	w.Tasks = slices.Clone(w.Tasks)
	runtimes := map[string]float64{}
	heaviest := ""
	for _, t := range w.Tasks {
		runtimes[t.Kind] += t.BaseRuntime()
		if runtimes[t.Kind] > runtimes[heaviest] {
			heaviest = t.Kind
		}
	}
	for i := range w.Tasks {
		if w.Tasks[i].Kind == heaviest {
			w.Tasks[i].Resources = []workflow.Resource{{Name: resource, Amount: 1}}
		}
	}
	return &w
}
