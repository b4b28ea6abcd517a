package train

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
)

// small keeps to the first stage's sizes, to be quick.
func small(_ int, rng *rand.Rand) (*model.Problem, error) { return Generated(0, rng) }

func start(t *testing.T, from *gnn.Model, change func(*Settings)) *State {
	t.Helper()
	settings := Usual()
	settings.Episodes, settings.Samples = 39, 6
	change(&settings)
	s, err := Start(settings, from)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func finish(t *testing.T, s *State) *State {
	t.Helper()
	if err := s.Run(t.Context(), small, func(Point) error { return nil }); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAShortRunBeatsTheUntrainedPolicy(t *testing.T) {
	for _, v := range []gnn.Variant{gnn.General, gnn.Paper} {
		s := finish(t, start(t, nil, func(s *Settings) { s.Variant, s.Rate = v, 5e-3 }))
		if untrained := s.Curve[0].Validation; s.Lowest > 0.95*untrained {
			t.Errorf("%s goes from %g to %g", v, untrained, s.Lowest)
		}
	}
}

func TestTheSurrogateLearnsToRankPlans(t *testing.T) {
	s := finish(t, start(t, nil, func(s *Settings) { s.Surrogate, s.Rate = true, 5e-3 }))
	if got := s.Curve[len(s.Curve)-1].Correlation; got < 0.7 {
		t.Errorf("its rank correlation is %g", got)
	}
}

func TestTheShippedModelBeatsGreedyOnNewProblems(t *testing.T) {
	shipped, err := gnn.Default()
	if err != nil {
		t.Fatal(err)
	}
	r, err := newRun(start(t, shipped, func(s *Settings) { s.Seed = 99 }), Generated)
	if err != nil {
		t.Fatal(err)
	}
	if got := r.check().Validation; got > 0.95 {
		t.Errorf("its objective is %g times that of greedy-tec", got)
	}
}

func TestAResumedRunOnOtherCoresEndsTheSame(t *testing.T) {
	change := func(s *Settings) { s.Episodes, s.Surrogate, s.MovingBaseline = 6, true, true }
	whole := finish(t, start(t, nil, change))
	stopped := start(t, nil, change)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	runErr := stopped.Run(ctx, small, func(p Point) error {
		if p.Episode == 3 {
			cancel()
		}
		return nil
	})
	if !errors.Is(runErr, context.Canceled) || stopped.Episode != 3 {
		t.Fatalf("it stopped at %d with %v", stopped.Episode, runErr)
	}
	var text strings.Builder
	path := filepath.Join(t.TempDir(), "checkpoint")
	if err := errors.Join(stopped.Write(&text), os.WriteFile(path, []byte(text.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err := Resume(path, start(t, nil, func(*Settings) {}))
	if err == nil || !strings.Contains(err.Error(), "other flags") {
		t.Errorf("with other settings: %v", err)
	}
	resumed, err := Resume(path, start(t, nil, change))
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(finish(t, resumed), whole) {
		t.Errorf("the curves are %v and %v", resumed.Curve, whole.Curve)
	}
}

func TestARunThatGainsNothingStopsEarly(t *testing.T) {
	s := finish(t, start(t, nil, func(s *Settings) { s.Rate, s.NoCurriculum = 1e-30, true }))
	if s.Episode != patience {
		t.Errorf("it ran for %d episodes", s.Episode)
	}
}

func TestARunGoesOnUntilTheEntropyHasDecayed(t *testing.T) {
	s := start(t, nil, func(s *Settings) {
		s.Variant, s.Episodes = gnn.Paper, 50
		s.Rate, s.NoCurriculum, s.Decay = 1e-30, true, true
	})
	first := finish(t, s).Episode - patience
	if s.Episode == s.Episodes || s.entropyAt(first) != 0 || s.entropyAt(first-1) == 0 {
		t.Errorf("it ran for %d episodes, and counted checks from an entropy of %g", s.Episode, s.entropyAt(first))
	}
}

func TestACheckpointOfVersion1GoesOn(t *testing.T) {
	const path = "../testdata/version1/paper.json"
	var old struct{ Weights gnn.Numbers }
	text, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(text, &old)); err != nil {
		t.Fatal(err)
	}
	fresh := start(t, nil, func(s *Settings) { s.Variant, s.Episodes = gnn.Paper, 2 })
	stopped := State{Settings: fresh.Settings, Episode: 1, Best: old.Weights, Curve: []Point{{}}}
	zeros := make(gnn.Numbers, len(old.Weights))
	stopped.Policy = learner{Weights: old.Weights, Mean: zeros, Square: zeros, Steps: 1}
	saved := filepath.Join(t.TempDir(), "checkpoint")
	text, err = json.Marshal(checkpoint{1, &stopped})
	if err := errors.Join(err, os.WriteFile(saved, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	resumed, err := Resume(saved, fresh)
	if err != nil {
		t.Fatal(err)
	}
	want, err := gnn.Read(path)
	if err != nil || !reflect.DeepEqual(resumed.Model(), want) {
		t.Fatalf("its best model is not the one that was saved: %v", err)
	}
	// The checkpoint's lowest validation, 0, is of another validation set and must not stand.
	finish(t, resumed)
	if resumed.Policy.Steps != 2 || resumed.Lowest == 0 {
		t.Errorf("it ends after %d steps, with a validation of %g", resumed.Policy.Steps, resumed.Lowest)
	}
}

func TestOnlyVersion1FromTheShippedModelGoesOnUnderAnotherOrigin(t *testing.T) {
	shipped, err := gnn.Default()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name    string
		version int
		from    *gnn.Model
		seed    uint64
		goesOn  bool
	}{
		{"the shipped model", 1, shipped, 1, true},
		{"other flags", 1, shipped, 2, false},
		{"an untrained model", 1, nil, 1, false},
		{"today's version", gnn.FileVersion, shipped, 1, false},
	} {
		stopped := start(t, c.from, func(s *Settings) { s.Origin = "then" })
		saved := filepath.Join(t.TempDir(), "checkpoint")
		text, err := json.Marshal(checkpoint{c.version, stopped})
		if err := errors.Join(err, os.WriteFile(saved, text, 0o600)); err != nil {
			t.Fatal(err)
		}
		fresh := start(t, c.from, func(s *Settings) { s.Origin = "now" })
		fresh.Seed = c.seed
		if _, err := Resume(saved, fresh); (err == nil) != c.goesOn {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

func TestGeneratedProblemsHavePoolsResourcesAndGoalsInMoney(t *testing.T) {
	const problems = 500
	isOnDemand := func(s model.Site) bool { return s.Pool != "" && s.StartsLate && s.Boot > 0 && s.Price.Minimum > 0 }
	var pools, supplies, inMoney int
	for seed := range uint64(problems) {
		p, err := Generated(0, rand.New(rand.NewPCG(seed, 0)))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if slices.ContainsFunc(p.Sites, isOnDemand) {
			pools++
		}
		if len(p.Supplies) > 0 {
			supplies++
		}
		if p.Goal.InMoney() {
			inMoney++
		}
	}
	if min(pools, supplies, inMoney) < problems/20 {
		t.Errorf("%d have pools, %d resources that could run out, and %d a goal in money", pools, supplies, inMoney)
	}
}

func TestSpearman(t *testing.T) {
	// The ranks differ by 1, 1, 0, 1 and 1, which gives 1 - 6 × 4 / (5 × 24).
	if got := spearman([]float64{1, 2, 3, 4, 50}, []float64{20, 10, 30, 50, 40}); math.Abs(got-0.8) > 1e-12 {
		t.Errorf("got %g", got)
	}
}
