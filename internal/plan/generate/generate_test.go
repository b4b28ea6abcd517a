package generate_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/generate"
)

func TestEveryShapeAndSizeIsAValidWorkflow(t *testing.T) {
	for _, shape := range generate.Shapes() {
		for tasks := 10; tasks < 130; tasks++ {
			opts := generate.Options{Tasks: tasks, Seed: 3, Runtime: 10, Size: float64(tasks % 2 * 1000)}
			if shape == "layered" || shape == "fork-join" {
				opts.Width = tasks % 5
			}
			w, err := generate.Workflow(shape, opts)
			if err == nil {
				_, err = w.Graph()
			}
			if err != nil || len(w.Tasks) != tasks {
				t.Fatalf("%s of %d: %d tasks, %v", shape, tasks, len(w.Tasks), err)
			}
			if again, _ := generate.Workflow(shape, opts); !reflect.DeepEqual(w, again) {
				t.Fatalf("%s of %d differs between two calls", shape, tasks)
			}
		}
	}
}

func TestRuntimesHaveTheMeanAskedFor(t *testing.T) {
	for _, want := range []float64{7, 0.0001} {
		w, err := generate.Workflow("layered", generate.Options{Tasks: 20000, Runtime: want})
		if err != nil {
			t.Fatal(err)
		}
		sum := 0.0
		for _, task := range w.Tasks {
			sum += *task.Runtime
		}
		if mean := sum / 20000; math.Abs(mean/want-1) > 0.015 {
			t.Errorf("mean runtime %g, want %g", mean, want)
		}
	}
}

func TestOptionsThatCannotBeHonouredAreRefused(t *testing.T) {
	for _, opts := range []generate.Options{
		{Tasks: 20, Width: 3}, {Tasks: 20, Runtime: 1e308}, {Tasks: 20, Size: 1e308},
	} {
		if _, err := generate.Workflow("bag", opts); err == nil {
			t.Errorf("%+v is accepted", opts)
		}
	}
}
