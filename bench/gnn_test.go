package main

import (
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/workflow"
)

func TestTheShippedPolicyIsNearTheBestKnownOnTheTestbed(t *testing.T) {
	b := policyTables{options: &tinyBench(t).options}
	cases, err := testbedSet.cases(b.data)
	if err != nil {
		t.Fatal(err)
	}
	shipped, err := gnn.Default()
	if err != nil {
		t.Fatal(err)
	}
	s, err := b.measure(shipped, cases, 1)
	if err != nil || len(cases) != 12 || s.mean > 1.02 || s.worst > 1.07 {
		t.Errorf("on %d cases it scores %+v, %v", len(cases), s, err)
	}
}

func TestOnlyTheHeaviestKindOfACopyNeedsTheResource(t *testing.T) {
	original := &workflow.Workflow{Tasks: []workflow.Task{
		{Kind: "short", Runtime: new(3.0)}, {Kind: "long", Runtime: new(5.0)}, {Kind: "short", Runtime: new(3.0)},
	}}
	var needs []int
	for _, task := range slices.Concat(needing(original, "gpu").Tasks, original.Tasks) {
		needs = append(needs, len(task.Resources))
	}
	if !slices.Equal(needs, []int{1, 0, 1, 0, 0, 0}) {
		t.Errorf("the copy's tasks and then the original's need %v", needs)
	}
}
