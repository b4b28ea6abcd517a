package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/bench/testbed"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/workflow"
)

// Every trace is scaled to this much work, which takes the device alone 65 s, and to at most this
// much data, which takes its uplink 4 s.
const (
	replaySeconds = 130
	replayBytes   = 50e6
)

// workloads are the two examples and the replays.
func (b *testbedTables) workloads() ([]testbed.Workload, error) {
	replays, err := b.replays()
	examples := []testbed.Workload{testbed.Montage(4, b.stated), testbed.Example("logs", b.stated)}
	return append(examples, replays...), err
}

func (b *testbedTables) wanted(workloads []testbed.Workload) []testbed.Workload {
	return slices.DeleteFunc(workloads, func(w testbed.Workload) bool { return !b.wants(w.Name) })
}

// replays takes, in alphabetical order, the first three applications that have a trace of 50 to 150
// tasks, and the first such trace of each.
func (b *testbedTables) replays() (replays []testbed.Workload, err error) {
	index, err := b.data.rows("wfinstances/INDEX.csv")
	if err != nil {
		return nil, err
	}
	first := map[string]string{}
	for _, r := range index {
		file := r.text("file")
		tasks := r.number("tasks")
		application, _, _ := strings.Cut(file, "-")
		if tasks >= 50 && tasks <= 150 && (first[application] == "" || file < first[application]) {
			first[application] = file
		}
	}
	if len(first) < 3 {
		return nil, fmt.Errorf("wfinstances has traces of 50 to 150 tasks for only %d applications", len(first))
	}
	for _, application := range slices.Sorted(maps.Keys(first))[:3] {
		trace, _, err := format.ReadWorkflow(b.data.find("wfinstances", first[application]), format.Options{})
		if err != nil {
			return nil, err
		}
		replay := testbed.Fit(trace, replaySeconds, replayBytes)
		replay.Stated = b.stated
		w := replay.Workload(application)
		w.About = first[application] + ", " + w.About
		replays = append(replays, w)
	}
	return replays, nil
}

// forkJoin has 80 tasks of 2 to 4 s between two short ones, and files of 100 kB.
func (b *testbedTables) forkJoin() testbed.Workload {
	random := rand.New(rand.NewPCG(1, 1))
	trace := &workflow.Workflow{}
	fork := workflow.Task{ID: "fork", Runtime: new(0.5)}
	join := workflow.Task{ID: "join", Runtime: new(0.5), Outputs: []string{"result"}}
	for i := range 80 {
		in := fmt.Sprint("in", i)
		out := fmt.Sprint("out", i)
		fork.Outputs = append(fork.Outputs, in)
		join.Inputs = append(join.Inputs, out)
		for _, name := range []string{in, out} {
			trace.Files = append(trace.Files, workflow.File{Name: name, Size: new(1e5)})
		}
		trace.Tasks = append(trace.Tasks, workflow.Task{
			ID:      fmt.Sprint("part", i),
			Kind:    "part",
			Runtime: new(2 + 2*random.Float64()),
			Inputs:  []string{in},
			Outputs: []string{out},
		})
	}
	trace.Tasks = append(trace.Tasks, fork, join)
	return testbed.Replay{Trace: trace, Time: 1, Size: 1, Stated: b.stated}.Workload("fork-join")
}

func printAbout(w testbed.Workload) { fmt.Printf("- %s: %s.\n", w.Name, w.About) }
