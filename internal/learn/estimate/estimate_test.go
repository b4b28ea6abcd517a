package estimate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/fixture"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

var laptop = &platform.Platform{Sites: []platform.Site{platform.NewSite("laptop", platform.Device)}}

func TestFillMeasuresAndGuesses(t *testing.T) {
	files := []workflow.File{
		{Name: "in", At: []string{"vm", "laptop"}}, {Name: "far", Size: new(5.0)}, {Name: "log", Size: new(10.0)},
	}
	g := fixture.Graph(t, files,
		fixture.Task("join", "x far", "z", "y"), fixture.Task("split", "in set", "x y log", "in"))
	filled, err := Fill(g, laptop)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range filled.Files {
		got = append(got, fmt.Sprint(f.Name, " ", *f.Size, f.Guessed, len(f.At)))
	}
	const want = "in 30 false 2, far 5 false 0, log 10 false 0, x 45 true 0, z 50 true 0, set 70 false 0, y 45 true 0"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if g.Workflow.Files[0].Size != nil || len(g.Workflow.Files) != 3 {
		t.Error("the original workflow was changed")
	}
}

func TestFillDoesNotLookOnTheDeviceForRemoteFiles(t *testing.T) {
	remote := []string{"vm"}
	files := []workflow.File{{Name: "in", At: remote}, {Name: "far", At: remote}}
	filled, err := Fill(fixture.Graph(t, files, fixture.Task("a", "in far", "")), laptop)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range filled.Files {
		if *f.Size != 0 || !f.Guessed {
			t.Errorf("%s has size %g, guessed: %v", f.Name, *f.Size, f.Guessed)
		}
	}
}

func TestFillCountsNoBytesForALinkInAFolder(t *testing.T) {
	g := fixture.Graph(t, nil, fixture.Task("a", "set", ""))
	fixture.Link(t, g, "set/again", "a")
	if filled, err := Fill(g, laptop); err != nil || *filled.Files[0].Size != 70 {
		t.Errorf("got %+v, %v; want 70 bytes", filled, err)
	}
}

func TestFillLeavesLabelsAlone(t *testing.T) {
	g := fixture.Graph(t, nil, workflow.Task{ID: "a", Inputs: []string{"label"}})
	if filled, err := Fill(g, laptop); filled != g.Workflow || err != nil {
		t.Errorf("got %v, %v; want the same workflow", filled, err)
	}
}

func TestFillReportsEachMissingFileOnce(t *testing.T) {
	g := fixture.Graph(t, nil, fixture.Task("a", "gone", "x", "gone.sh"), fixture.Task("b", "gone x", "", "gone.sh"))
	_, err := Fill(g, laptop)
	fixture.WantLines(t, err, `w.yaml:3: task "a": missing input "gone"`, `w.yaml:3: task "a": missing tool "gone.sh"`)
}

func TestRequireInputs(t *testing.T) {
	whole := fixture.Graph(t, nil, fixture.Task("a", "in set", "x"), fixture.Task("b", "x", "", "x", "in"))
	if err := RequireInputs(whole); err != nil {
		t.Error(err)
	}
	far := []workflow.File{{Name: "far", Size: new(5.0)}}
	g := fixture.Graph(t, far, fixture.Task("a", "far", ""), workflow.Task{ID: "b"})
	fixture.WantLines(t, RequireInputs(g), `w.yaml:3: task "a": missing input "far"`)
}

func TestAFileWithAHomeIsNotRequiredOnTheDevice(t *testing.T) {
	w := &workflow.Workflow{
		Dir: t.TempDir(), Remote: workflow.Remote{Sites: []string{"hpc"}},
		Tasks: []workflow.Task{fixture.Task("a", "hpc:/in", "")},
		Files: []workflow.File{{Name: "hpc:/in", At: []string{"hpc", "laptop"}}},
	}
	g, err := Filled(w, laptop)
	if err != nil {
		t.Fatal(err)
	}
	if err := RequireInputs(g); err != nil || !g.Workflow.Files[0].Guessed {
		t.Errorf("got %+v, %v", g.Workflow.Files[0], err)
	}
}
