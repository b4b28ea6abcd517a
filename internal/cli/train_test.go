package cli

import (
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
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
