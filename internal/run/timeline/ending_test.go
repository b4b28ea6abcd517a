package timeline_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// endAtRandom has some tasks fail and some never start, and leaves their descendants unrun. It returns the failed
// ancestors of each task that did not start.
func endAtRandom(r *timeline.Record, rng *rand.Rand) map[string][]string {
	var attempts []timeline.Attempt
	planned := r.Planned.DecisiveRows()
	causes := map[string][]string{}
	passedOn := make([][]string, len(r.Flow.Tasks))
	succeeded := make([]bool, len(r.Flow.Tasks))
	for i, task := range r.Flow.Tasks {
		canStart := rng.IntN(20) > 0
		for _, parent := range task.Parents {
			passedOn[i] = append(passedOn[i], passedOn[parent]...)
			canStart = canStart && succeeded[parent]
		}
		slices.Sort(passedOn[i])
		passedOn[i] = slices.Compact(passedOn[i])
		if !canStart {
			causes[task.ID] = passedOn[i]
			continue
		}
		site := r.Planned.Sites[planned[task.ID].Site].Name
		attempt := timeline.Attempt{Placement: schedule.Placement{ID: task.ID, Site: site}}
		succeeded[i] = rng.IntN(8) > 0
		if !succeeded[i] {
			attempt.State = timeline.Failed
			attempt.Failure.Task = task.ID
			passedOn[i] = []string{task.ID}
		}
		attempts = append(attempts, attempt)
	}
	r.Overlay(attempts)
	return causes
}

func TestEachTaskThatDidNotRunIsPutDownToAFailureThatItWaitsFor(t *testing.T) {
	blamed := 0
	records(t, 40, func(seed uint64, r *timeline.Record) {
		causes := endAtRandom(r, rand.New(rand.NewPCG(seed, 0)))
		if len(r.Unfinished) != len(causes) {
			t.Errorf("seed %d: %d tasks are unfinished, want %d", seed, len(r.Unfinished), len(causes))
		}
		for _, task := range r.Unfinished {
			want := causes[task.ID]
			if task.Because == "" && len(want) > 0 || task.Because != "" && !slices.Contains(want, task.Because) {
				t.Errorf("seed %d: %+v waits for the failures %q", seed, task, want)
			}
			blamed += len(want)
		}
		var failed, unfinished int
		for _, node := range r.Actual.Graph.Nodes {
			failed += node.Failed
			unfinished += node.Unfinished
		}
		if failed != len(r.Failures) || unfinished != len(causes) {
			t.Errorf("seed %d: the graph has %d failed and %d unfinished tasks, want %d and %d",
				seed, failed, unfinished, len(r.Failures), len(causes))
		}
	})
	if blamed == 0 {
		t.Error("no task waited for a failure")
	}
}

func TestASecondCopyThatLostDoesNotStandForItsTask(t *testing.T) {
	g, err := (&workflow.Workflow{Tasks: []workflow.Task{{ID: "a"}}}).Graph()
	if err != nil {
		t.Fatal(err)
	}
	sites := platform.Identical(2)
	r := timeline.NewRecord(g, sites, &schedule.Plan{})
	r.Conclude(timeline.Source{
		Graph: g, Platform: sites,
		Rows: []schedule.Placement{{ID: "a", Site: "m0", Finish: 9}, {ID: "a", Site: "m1", Start: 8, Finish: 9.5}},
		Ends: []timeline.End{{}, {State: timeline.Stopped}},
	}, nil, nil)
	if onSites := r.Actual.Graph.Nodes[0].Tasks; r.Actual.Tasks[0].State != "" || !slices.Equal(onSites, []int{1, 0}) {
		t.Errorf("the attempts are %+v, and the graph has %v on the sites", r.Actual.Tasks, onSites)
	}
}

func TestOnlyTheLastLinesAreKept(t *testing.T) {
	lines := timeline.LastLines(strings.Repeat("early\n", 50) + "10%\r100%\r\n\nend\n\n")
	if len(lines) != 20 || !slices.Equal(lines[17:], []string{"100%", "", "end"}) {
		t.Errorf("got %q", lines)
	}
}

func TestARecordWhoseFlowLeadsNowhereIsRefused(t *testing.T) {
	for _, flow := range []timeline.Flow{
		{Tasks: []timeline.FlowTask{{Parents: []int32{0}}}},
		{Tasks: []timeline.FlowTask{{Reads: []int32{0}}}},
		{Files: []timeline.FlowFile{{Maker: 0}}},
	} {
		var saved bytes.Buffer
		if err := (&timeline.Record{Planned: &timeline.Timeline{}, Flow: &flow}).Write(&saved); err != nil {
			t.Fatal(err)
		}
		if _, err := timeline.ReadRecord(&saved); err == nil {
			t.Errorf("%+v was read", flow)
		}
	}
}

func TestARecordWhoseSummariesLeadNowhereIsRefused(t *testing.T) {
	for _, line := range []timeline.Timeline{
		{Spending: timeline.Spending{Cost: []timeline.Part{{Site: 0}}}},
		{Graph: timeline.Graph{Nodes: []timeline.Node{{Tasks: []int{1}}}}},
		{Graph: timeline.Graph{Nodes: []timeline.Node{{}}, Edges: [][2]int{{0, 1}}}},
	} {
		var saved bytes.Buffer
		if err := (&timeline.Record{Planned: &line}).Write(&saved); err != nil {
			t.Fatal(err)
		}
		if _, err := timeline.ReadRecord(&saved); err == nil {
			t.Errorf("%+v was read", line)
		}
	}
}
