package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/search"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// policyTables measure and train the policy of the solver msr-gnn.
type policyTables struct {
	*options
	figures *figures
}

// policyScore is a policy's mean and worst against the best known, and its mean against Greedy-TEC.
type policyScore struct {
	mean, worst, greedy float64
	losses              int
}

func (b *policyTables) measure(m *gnn.Model, cases []knownCase, samples int) (s policyScore, err error) {
	for _, c := range cases {
		solution, err := gnn.Solve(context.Background(), c.Problem, m, samples, b.seed)
		if err != nil {
			return s, err
		}
		objective := model.NewEvaluator(c.Problem).Evaluate(solution).Objective
		n := float64(len(cases))
		s.mean += objective / c.known / n
		s.worst = max(s.worst, objective/c.known)
		s.greedy += objective / c.greedy / n
		if objective > c.greedy*1.001 {
			s.losses++
		}
		if b.verbose && samples == 1 {
			fmt.Printf("%s: %s against the best known, %s against greedy-tec\n",
				c.name, percent(objective/c.known), percent(objective/c.greedy))
		}
	}
	return s, nil
}

// gnn measures the shipped policy, or the one in -model.
func (b *policyTables) gnn() error {
	m, err := gnn.Default()
	if b.model != "" {
		m, err = gnn.Read(b.model)
	}
	if err != nil {
		return err
	}
	printHeader("set", "cases", "mean against the best known", "worst", "mean with 16 samples",
		"mean against `greedy-tec`", "cases worse than it")
	for _, set := range policySets {
		if !b.wants(set.name) {
			continue
		}
		if err := b.printSet(m, set); err != nil {
			return err
		}
	}
	project, err := b.data.load("hybrid/workflows/montage-79.json", "campus")
	if err != nil {
		return err
	}
	if b.wants("speed") {
		err = b.policySpeed(m, project.Platform)
	}
	if err == nil && b.wants("auto") {
		err = b.policyAsStart(project.Platform)
	}
	return err
}

func (b *policyTables) printSet(m *gnn.Model, set caseSet) error {
	cases, err := set.cases(b.data)
	if err != nil {
		return err
	}
	one, err := b.measure(m, cases, 1)
	if err != nil {
		return err
	}
	many, err := b.measure(m, cases, 16)
	if err != nil {
		return err
	}
	fmt.Printf("| %s | %d | %s | %s | %s | %s | %d |\n", set.name, len(cases),
		percent(one.mean), percent(one.worst), percent(many.mean), percent(one.greedy), one.losses)
	return nil
}

func (b *policyTables) policySpeed(m *gnn.Model, campus *platform.Platform) error {
	for _, tasks := range []int{1000, 100_000} {
		p, err := b.generated("layered", tasks, campus)
		if err != nil {
			return err
		}
		began := time.Now()
		if _, err := gnn.Solve(context.Background(), p, m, 1, b.seed); err != nil {
			return err
		}
		fmt.Printf("\n%d tasks on campus: %d ms\n", tasks, time.Since(began).Milliseconds())
	}
	return nil
}

func (b *policyTables) generated(shape string, tasks int, on *platform.Platform) (*model.Problem, error) {
	w, err := generate.Workflow(shape, generate.Options{Tasks: tasks, Runtime: 10, Size: 5e6, Seed: b.seed})
	if err != nil {
		return nil, err
	}
	g, err := w.Graph()
	if err != nil {
		return nil, err
	}
	return model.Compile(g, on, schedule.Balanced())
}

// policyAsStart shows what auto gains by starting from the shipped policy's plan too.
func (b *policyTables) policyAsStart(on *platform.Platform) error {
	fmt.Println()
	printHeader("shape", "300 tasks", "2,000", "10,000")
	for _, shape := range []string{"montage", "staged", "layered"} {
		fmt.Printf("| %s |", shape)
		for _, tasks := range []int{300, 2000, 10_000} {
			p, err := b.generated(shape, tasks, on)
			if err != nil {
				return err
			}
			objective := func(without bool) float64 {
				solution := search.Solve(context.Background(), p, search.Options{Seed: b.seed, NoPolicy: without})
				return model.NewEvaluator(p).Evaluate(solution).Objective
			}
			fmt.Printf(" %s |", percent(objective(false)/objective(true)))
		}
		fmt.Println()
	}
	return nil
}
