package model

import (
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Eligibility says where the tasks of a workflow may run, by the rule that plans follow.
type Eligibility struct{ problem *Problem }

// NewEligibility also takes a workflow in which some tasks fit no site.
func NewEligibility(g *workflow.Graph, pl *platform.Platform) Eligibility {
	p := &Problem{Graph: g, Platform: pl}
	p.compileSites()
	p.compileGroups()
	_ = p.compileOptions() // such tasks get no options
	return Eligibility{p}
}

// Sites names those on which a task, and all that must share its site, may run.
func (e Eligibility) Sites(task int32) (names []string) {
	for _, option := range e.problem.OptionsOf(task) {
		names = append(names, e.problem.Sites[option.Site].Name)
	}
	return slices.Compact(names)
}

// Group lists the tasks that must share a site with a task, itself included.
func (e Eligibility) Group(task int32) []int32 {
	group := e.problem.Group[task]
	if group != None {
		return e.problem.Groups.At(group)
	}
	return []int32{task}
}
