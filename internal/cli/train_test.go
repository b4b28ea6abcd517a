package cli

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

func TestACheckpointsOriginFollowsThePlatform(t *testing.T) {
	origin := func(change func(*platform.Platform)) string {
		p := random.Compiled(t, 1, 10)
		change(p.Platform)
		p, err := model.Compile(p.Graph, p.Platform, p.Goal)
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		describe(&text, schedule.Figures{}, p)
		return text.String()
	}
	first := origin(func(*platform.Platform) {})
	if origin(func(p *platform.Platform) { p.Sites[0].Line += 3 }) != first {
		t.Error("equal problems have different origins")
	}
	otherBandwidth := origin(func(p *platform.Platform) { p.Sites[0].Up = 12345 })
	otherConcurrency := origin(func(p *platform.Platform) { p.Sites[0].Concurrency++ })
	if otherBandwidth == first || otherConcurrency == first {
		t.Error("a changed platform has the same origin")
	}
}

// The first release gave this origin to a checkpoint of these files.
func TestACheckpointOfTheFirstReleaseKeepsItsOrigin(t *testing.T) {
	project, err := tierwise.Load("testdata/origin", tierwise.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	origin := func() string {
		p, err := model.Compile(project.Graph, project.Platform, schedule.Goal{})
		if err != nil {
			t.Fatal(err)
		}
		sum := sha256.New()
		describe(sum, schedule.Figures{}, p)
		fmt.Fprintln(sum, (*gnn.Model)(nil))
		return fmt.Sprintf("%.8x", sum.Sum(nil))
	}
	const released = "866a80717cda1c0f"
	if got := origin(); got != released {
		t.Errorf("the origin is %s, want %s", got, released)
	}
	project.Platform.Site("rack").Filesystem = project.Platform.Site("desk").Filesystem
	if origin() == released {
		t.Error("a VM that shares the device's files leaves the origin as it was")
	}
}
