package workflow_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/workflow"
)

func task(id, inputs, outputs string) workflow.Task {
	return workflow.Task{ID: id, Inputs: strings.Fields(inputs), Outputs: strings.Fields(outputs), Line: 7}
}

func TestEdgesComeFromFiles(t *testing.T) {
	w := workflow.Workflow{Tasks: []workflow.Task{task("join", "a b a", "out"), task("split", "in", "a b spare")}}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(g.Order, []int32{1, 0}) || !slices.Equal(g.Parents(0), []int32{1}) || len(g.Inputs(0)) != 2 {
		t.Errorf("order %v, parents %v, inputs %v", g.Order, g.Parents(0), g.Inputs(0))
	}
	var results []string
	for _, f := range g.Files {
		if f.Result {
			results = append(results, f.Name)
		}
	}
	if !slices.Equal(results, []string{"out", "spare"}) {
		t.Errorf("results %v", results)
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	one := []workflow.Task{task("a", "in", "x")}
	for want, w := range map[string]workflow.Workflow{
		`w.yaml:7: task "c": it waits for itself through a cycle: c -(z)-> a -(x)-> b -(y)-> c`: {
			Tasks: []workflow.Task{
				task("tail", "z", ""), task("a", "z", "x"), task("b", "x", "y"), task("c", "y", "z"),
			},
		},
		`cycle: a -(x)-> a`:                  {Tasks: []workflow.Task{task("a", "x", "x")}},
		`"x" is also written by task "a"`:    {Tasks: []workflow.Task{one[0], task("b", "", "x")}},
		`another task has this id`:           {Tasks: []workflow.Task{one[0], task("a", "", "")}},
		`after: there is no task "z"`:        {Tasks: []workflow.Task{{ID: "a", After: []string{"z"}}}},
		`same_site_as: there is no task "z"`: {Tasks: []workflow.Task{{ID: "a", SameSiteAs: "z"}}},
		`must be finite and not negative`:    {Tasks: []workflow.Task{{ID: "a", Runtime: new(-1.0)}}},
		`results: no task writes "y"`:        {Tasks: one, Results: []string{"y"}},
		`at: "x" is written by task "a"`:     {Tasks: one, Files: []workflow.File{{Name: "x", At: []string{"vm"}}}},
		`the size of "in" must be finite`:    {Tasks: one, Files: []workflow.File{{Name: "in", Size: new(-1.0)}}},
		`w.yaml: the workflow has no tasks`:  {},
	} {
		w.Path = "w.yaml"
		if _, err := w.Graph(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
