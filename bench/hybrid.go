package main

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise"
)

func shortName(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return strings.Replace(name, "-chameleon", "", 1)
}

func (b *bench) load(workflow, platform string) (*tierwise.Project, error) {
	return tierwise.Load(b.find(workflow), tierwise.LoadOptions{Platform: b.find("hybrid", "platforms", platform+".json")})
}

// hybrid sets plans against the best known ones on the given platforms.
func (b *bench) hybrid(limit time.Duration, platforms ...string) error {
	plans, err := b.knownPlans()
	if err != nil {
		return err
	}
	var t tally
	fmt.Println("| case | tasks | objective | against best known | gap to bound | solve |\n|---|---|---|---|---|---|")
	for _, known := range plans {
		if !slices.Contains(platforms, known.platform) || !b.wants(known.name()) {
			continue
		}
		project, err := b.load(known.workflow, known.platform)
		if err != nil {
			return err
		}
		plan, err := b.plan(project, known.weights, limit)
		if err != nil {
			return err
		}
		ratio, gap := t.add(plan, known.objective)
		fmt.Printf("| %s | %d | %.5f | %s | %s | %.2f s |\n", known.name(), len(plan.Tasks), plan.Objective, percent(ratio), percent(gap), plan.SolveSeconds)
	}
	t.print(strings.Join(platforms, " and "))
	return nil
}
