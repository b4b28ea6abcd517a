package gnn

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
	"github.com/tierwise/tierwise/internal/test/random"
)

func eachVariant(t *testing.T, test func(t *testing.T, v Variant, rng *rand.Rand)) {
	for _, v := range []Variant{General, Paper} {
		t.Run(string(v), func(t *testing.T) { test(t, v, rand.New(rand.NewPCG(1, 2))) })
	}
}

func featuresOf(t *testing.T, v Variant, seed uint64, tasks int) *Features {
	s, err := NewFeatures(random.Compiled(t, seed, tasks), v)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// checkSlopes follows each layer's gradient a little way, where loss must change by its length.
// The layers are checked closely in float64 elsewhere; this checks how they are joined.
func checkSlopes(t *testing.T, weights, gradient []float32, loss func() float64) {
	t.Helper()
	const parts, step = 12, 2e-3
	for from := 0; from < len(weights); from += len(weights)/parts + 1 {
		end := min(len(weights), from+len(weights)/parts+1)
		part := weights[from:end]
		saved := slices.Clone(weights[from:end])
		length := 0.0
		for _, g := range gradient[from:end] {
			length = math.Hypot(length, float64(g))
		}
		if length == 0 {
			t.Fatalf("the weights from %d have no gradient", from)
		}
		nn.AddScaled(part, float32(step/length), gradient[from:end])
		above := loss()
		nn.AddScaled(part, float32(-2*step/length), gradient[from:end])
		if slope := (above - loss()) / (2 * step); math.Abs(slope-length) > 0.05*length+1e-3 {
			t.Errorf("the weights from %d have a slope of %g, and a gradient of length %g", from, slope, length)
		}
		copy(part, saved)
	}
}

// featuresWithChoices finds one in which the policy has much to decide.
func featuresWithChoices(t *testing.T, v Variant) *Features {
	for seed := uint64(0); ; seed++ {
		if s := featuresOf(t, v, seed, 30); s.Tasks() > 15 && len(s.Options) > 3*s.Tasks() {
			return s
		}
	}
}

func TestThePolicysGradient(t *testing.T) {
	eachVariant(t, func(t *testing.T, v Variant, rng *rand.Rand) {
		features := featuresWithChoices(t, v)
		p := NewPolicy(NewModel(v, rng))
		tape := &Tape{}
		p.Encode(features)
		p.Decode(model.NewEvaluator(features.Problem), rng, tape)
		gradient := make([]float32, len(p.Weights))
		unused := make([]float32, len(p.Weights))
		p.Reinforce(gradient, tape, 0.8, 0.3)
		p.Backpropagate(gradient)
		checkSlopes(t, p.Weights, gradient, func() float64 {
			p.Encode(features)
			return p.Reinforce(unused, tape, 0.8, 0.3)
		})
	})
}

func TestTheSurrogatesGradient(t *testing.T) {
	eachVariant(t, func(t *testing.T, v Variant, rng *rand.Rand) {
		features, s := featuresWithChoices(t, v), NewSurrogate(v, nil, rng)
		choice := random.Solution(features.Problem, 1).Choice
		gradient := make([]float32, len(s.Weights))
		unused := make([]float32, len(s.Weights))
		truth := s.Estimate(features, choice) + 1
		s.Learn(gradient, features, choice, truth)
		checkSlopes(t, s.Weights, gradient, func() float64 { return s.Learn(unused, features, choice, truth) })
	})
}

func TestAnyDrawKeepsToPinsAndPairsWithFiniteFeatures(t *testing.T) {
	eachVariant(t, func(t *testing.T, v Variant, rng *rand.Rand) {
		p, tape, judged := NewPolicy(NewModel(v, rng)), &Tape{}, 0
		for seed := range uint64(300) {
			features := featuresOf(t, v, seed, 20)
			e := model.NewEvaluator(features.Problem)
			p.Encode(features)
			plan := e.Plan(p.Decode(e, rng, tape))
			all := slices.Concat(tape.rows.Data, features.tasks.Data, features.state)
			if slices.ContainsFunc(all, func(x float32) bool { return !(x >= -1.01 && x <= slots) }) {
				t.Fatalf("seed %d: a feature is out of range", seed)
			}
			if e.Score().Stranded > 0 {
				continue
			}
			if _, err := checker.Judge(features.Graph, features.Platform, plan); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			judged++
		}
		if judged < 250 {
			t.Errorf("only %d plans could deliver their files", judged)
		}
	})
}

func TestMoreSamplesNeverLoseAndSometimesGain(t *testing.T) {
	m, gains := NewModel(General, rand.New(rand.NewPCG(1, 2))), 0
	for seed := range uint64(20) {
		p := random.Compiled(t, seed, 20)
		score := func(samples int) model.Score {
			s, err := Solve(t.Context(), p, m, samples, seed)
			if err != nil {
				t.Fatal(err)
			}
			return model.NewEvaluator(p).Evaluate(s)
		}
		if one, many := score(1), score(8); one.Better(many) {
			t.Errorf("seed %d: %g becomes %g", seed, one.Objective, many.Objective)
		} else if many.Better(one) {
			gains++
		}
	}
	if gains == 0 {
		t.Error("no draw ever won")
	}
}

func TestModelFiles(t *testing.T) {
	m := NewModel(Paper, rand.New(rand.NewPCG(1, 2)))
	var text strings.Builder
	if err := m.Write(&text); err != nil {
		t.Fatal(err)
	}
	good := text.String()
	if back, err := parse([]byte(good)); err != nil || back.Variant != Paper || !slices.Equal(back.Weights, m.Weights) {
		t.Fatalf("it does not read back: %v", err)
	}
	for want, bad := range map[string]string{
		"damaged: unexpected end":  good[:len(good)/2],
		"checksum":                 good[:100] + "AAAABBBB" + good[108:],
		"version 3":                strings.Replace(good, `"version":2`, `"version":3`, 1),
		"the general variant has":  strings.Replace(good, "paper", "general", 1),
		`"other" is not general`:   strings.Replace(good, "paper", "other", 1),
		"not a model: it has no w": `{"tasks": {}}`,
	} {
		if _, err := parse([]byte(bad)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := Default(); err != nil || len(shipped) >= 1e6 {
		t.Errorf("the shipped model has %d bytes: %v", len(shipped), err)
	}
}
