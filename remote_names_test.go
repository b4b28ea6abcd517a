package tierwise_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func loadBesideCluster(t *testing.T, text string) (*tierwise.Project, error) {
	t.Helper()
	dir := t.TempDir()
	const sites = "sites: {laptop: {kind: device}, hpc: {kind: vm}}"
	for name, content := range map[string]string{"workflow.yaml": text, "platform.yaml": sites} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return tierwise.Load(dir, tierwise.LoadOptions{})
}

func TestLoadLeavesRemoteFilesAlone(t *testing.T) {
	p, err := loadBesideCluster(t, `tasks: {a: {inputs: "hpc:/in", outputs: out, run: x}}`)
	if err != nil {
		t.Fatal(err)
	}
	if p.Graph.Files[0].Home != "hpc" || p.Graph.Workflow.Expand == nil {
		t.Errorf("the input is %+v, and the workflow must be expandable", p.Graph.Files[0])
	}
	_, err = loadBesideCluster(t, `tasks: {a: {inputs: "hcp:/in", run: x}}`)
	if err == nil || !strings.Contains(err.Error(), `the platform has no site "hcp"; did you mean "hpc"?`) {
		t.Errorf("a misspelt site gives %v", err)
	}
}

func TestPlanAsksForPreviewWhileThereAreNoTasks(t *testing.T) {
	p, err := loadBesideCluster(t, `tasks: {a: {each: {f: {glob: "hpc:/*.fq"}}, inputs: "{f}", run: x}}`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Plan(t.Context(), tierwise.PlanOptions{}); err == nil || !strings.Contains(err.Error(), "Preview") {
		t.Errorf("got %v", err)
	}
}

func TestNewProjectReadsRemoteNames(t *testing.T) {
	sites := &platform.Platform{Sites: []platform.Site{
		platform.NewSite("laptop", platform.Device), platform.NewSite("store", platform.Store),
	}}
	reading := func(name string) *workflow.Workflow {
		task := workflow.Task{ID: "a", Inputs: []string{name}, Command: &workflow.Command{Script: "true"}}
		return &workflow.Workflow{Tasks: []workflow.Task{task}}
	}
	w := reading("s3://b/d/")
	p, err := tierwise.NewProject(w, sites)
	if err != nil {
		t.Fatal(err)
	}
	objects := []string{"s3://b/d/k"}
	listed, err := p.Graph.Workflow.Expand(workflow.Expansion{
		Glob: func(string, bool) ([]string, error) { return objects, nil },
	})
	if err != nil || !slices.Equal(listed.Tasks[0].Inputs, objects) {
		t.Errorf("got %+v, %v", listed, err)
	}
	if w.Remote.Store != "" || w.Tasks[0].Inputs[0] != "s3://b/d/" {
		t.Error("the caller's workflow was changed")
	}
	_, err = tierwise.NewProject(reading("s3://b//k"), sites)
	if err == nil || !strings.Contains(err.Error(), `must be written as "s3://b/k"`) {
		t.Errorf("a name that is not clean gives %v", err)
	}
}
