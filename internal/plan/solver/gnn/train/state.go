package train

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
)

// State is all that a run needs to go on.
type State struct {
	Settings `json:"settings"`
	// Episode counts those that are done, and Stale the checks in a row that gained nothing.
	Episode int `json:"episode"`
	Stale   int `json:"stale"`
	// Critic is the surrogate, if there is one.
	Policy learner `json:"policy"`
	Critic learner `json:"surrogate"`
	// Baseline is the moving average of the problems' mean rewards, and Variance their variance about it.
	Baseline float64 `json:"baseline"`
	Variance float64 `json:"variance"`
	// Best are the weights with the lowest validation, which is Lowest.
	Best   gnn.Numbers `json:"best"`
	Lowest float64     `json:"lowest"`
	// Drawn sums each episode's mean log ratio since the last check.
	Drawn float64 `json:"drawn"`
	Curve []Point `json:"curve"`
}

// learner is weights with their optimiser.
type learner struct {
	Weights gnn.Numbers `json:"weights,omitempty"`
	Mean    gnn.Numbers `json:"mean,omitempty"`
	Square  gnn.Numbers `json:"square,omitempty"`
	Steps   int         `json:"steps"`
}

// step follows the sum of some gradients, which it leaves in the first.
func (l *learner) step(gradients [][]float32, rate float64) {
	for _, other := range gradients[1:] {
		nn.AddScaled(gradients[0], 1, other)
	}
	adam := nn.Adam{Steps: l.Steps, Mean: l.Mean, Square: l.Square}
	adam.Step(l.Weights, gradients[0], rate)
	l.Steps = adam.Steps
	l.Mean = adam.Mean
	l.Square = adam.Square
}

func (l *learner) whole() bool {
	return len(l.Mean) == len(l.Square) && (len(l.Mean) == 0 || len(l.Mean) == len(l.Weights))
}

// Model returns the best policy so far, or nil before the first check.
func (s *State) Model() *gnn.Model {
	if len(s.Best) == 0 {
		return nil
	}
	return &gnn.Model{Variant: s.Variant, Weights: s.Best}
}

type checkpoint struct {
	Version int `json:"version"`
	*State
}

// migrate brings an older checkpoint up to date, for the run of a fresh state.
func (c checkpoint) migrate(fresh *State) {
	for _, numbers := range []*gnn.Numbers{&c.Policy.Weights, &c.Policy.Mean, &c.Policy.Square, &c.Best} {
		*numbers = gnn.Migrate(c.Version, c.Variant, *numbers)
	}
	// Version 1 shipped another model, so the origin of a run that started from it cannot be worked out again.
	if c.Version == 1 && fresh.hasShippedWeights() {
		c.Origin = fresh.Origin
	}
}

func (s *State) hasShippedWeights() bool {
	shipped, err := gnn.Default()
	return err == nil && slices.Equal(s.Policy.Weights, shipped.Weights)
}

// Write prints a checkpoint.
func (s *State) Write(w io.Writer) error {
	return json.NewEncoder(w).Encode(checkpoint{gnn.FileVersion, s})
}

// Resume reads a checkpoint, which must be of a run with the same settings as a fresh state's.
func Resume(path string, fresh *State) (*State, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	c := checkpoint{State: &State{}}
	err = json.Unmarshal([]byte(text), &c)
	c.migrate(fresh)
	switch {
	case c.Version > gnn.FileVersion:
		const format = "%s: version: this checkpoint is version %d and this Tierwise reads up to %d; upgrade it"
		return nil, fmt.Errorf(format, path, c.Version, gnn.FileVersion)
	case err != nil:
		return nil, fmt.Errorf("%s: this checkpoint is damaged: %w; remove it to start again", path, err)
	case c.Settings != fresh.Settings:
		const cure = "give those again, or remove it to start afresh"
		return nil, fmt.Errorf("%s: this checkpoint is of a run with other flags or inputs; %s", path, cure)
	case !c.fits(fresh):
		const cause = "its parts do not fit together"
		return nil, fmt.Errorf("%s: this checkpoint is damaged: %s; remove it to start again", path, cause)
	}
	return c.State, nil
}

// fits reports whether each part of a state has the size that a fresh one's networks need.
func (s *State) fits(fresh *State) bool {
	policySize := len(fresh.Policy.Weights)
	criticSize := len(gnn.NewSurrogate(fresh.Variant, nil, fresh.newRNG(forWeights, 1)).Weights)
	policyFits := len(s.Policy.Weights) == policySize && s.Policy.whole()
	bestFits := len(s.Curve) == 0 || len(s.Best) == policySize
	criticFits := (s.Critic.Weights == nil || len(s.Critic.Weights) == criticSize) && s.Critic.whole()
	return policyFits && bestFits && criticFits && s.Episode >= 0
}
