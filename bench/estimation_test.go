package main

import (
	"errors"
	"math"
	"testing"

	"github.com/tierwise/tierwise/platform"
)

func TestNoEstimateSeesItsOwnTask(t *testing.T) {
	kind := tracedKind{}
	for i := range tasksOfAKind {
		kind.Tasks = append(kind.Tasks, tracedTask{Input: float64(i + 1), Seconds: 2 * float64(i+1)})
	}
	odd := &kind.Tasks[41]
	odd.Seconds = 1e6
	crossValidate([]tracedKind{kind})
	if math.Abs(odd.ByRegression-84) > 1e-6 || math.Abs(odd.BySize-84) > 1e-6 {
		t.Errorf("got %+v", *odd)
	}
}

func TestAPlanIsTimedWithTheTrueRuntimes(t *testing.T) {
	// The first task seems to need a machine of its own, so the two long ones share the other.
	tasks := []tracedTask{{Seconds: 1, BySize: 9}, {Seconds: 5, BySize: 1}, {Seconds: 5, BySize: 1}}
	p := platform.Identical(2)
	var believed, truth assumedProblem
	err := errors.Join(
		believed.set(tasks, p, func(t tracedTask) float64 { return t.BySize }),
		truth.set(tasks, p, func(t tracedTask) float64 { return t.Seconds }),
	)
	if err != nil {
		t.Fatal(err)
	}
	tables := populationTables{options: &options{}}
	got, err := tables.replay("max-min", believed, truth)
	if err != nil || len(got) != 1 || got[0] != 10*tracedMIPS {
		t.Errorf("got %v, %v", got, err)
	}
}
