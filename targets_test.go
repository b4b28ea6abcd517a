package tierwise_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func TestAProgramCanRunOnlyItsTargets(t *testing.T) {
	task := func(name string, inputs ...string) workflow.Task {
		command := &workflow.Command{Script: "echo > " + name}
		return workflow.Task{ID: "make-" + name, Inputs: inputs, Outputs: []string{name}, Command: command}
	}
	w := &workflow.Workflow{Dir: t.TempDir(), Tasks: []workflow.Task{task("a"), task("b", "a"), task("c", "b")}}
	sites := &platform.Platform{Sites: []platform.Site{platform.NewSite("here", platform.Device)}}
	project, err := tierwise.NewProject(w, sites)
	if err != nil {
		t.Fatal(err)
	}
	run, err := project.Run(t.Context(), tierwise.RunOptions{Targets: []string{"b"}})
	if err != nil || len(run.Tasks) != 2 {
		t.Fatalf("the run gave %+v and %v", run, err)
	}
	for name, want := range map[string]bool{"b": true, "c": false} {
		if _, err := os.Stat(filepath.Join(w.Dir, name)); (err == nil) != want {
			t.Errorf("whether %s exists should be %t: %v", name, want, err)
		}
	}
}
