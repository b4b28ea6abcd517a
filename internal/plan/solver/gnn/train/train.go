// Package train fits a policy by multi-sample REINFORCE, as in section 4.3 of the MSR-GNN paper.
//
// Every draw follows from the seed and the episode's number, and gradients are summed in one order,
// so a run repeats exactly on any number of cores, and also when it is stopped and resumed.
package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
)

// Settings decide a run, with its source.
type Settings struct {
	Variant gnn.Variant `json:"variant"`
	Seed    uint64      `json:"seed"`
	// Episodes is the most updates, each from Samples draws on every problem of a batch.
	Episodes int `json:"episodes"`
	Samples  int `json:"samples"`
	// Rate is the highest learning rate.
	Rate float64 `json:"rate"`
	// Entropy weighs the sum of a plan's n entropies over the root of n. With Decay it falls to 0 before the end.
	Entropy float64 `json:"entropy"`
	Decay   bool    `json:"decay"`
	// Surrogate takes rewards from a second network, and not from the evaluator.
	Surrogate bool `json:"surrogate"`
	// MovingBaseline gives all draws of a problem one advantage, as in Algorithm 2, and not each its
	// own, as in equation 19.
	MovingBaseline bool `json:"moving_baseline"`
	NoCurriculum   bool `json:"no_curriculum"`
	// Origin tells one source of problems and one first model from another.
	Origin string `json:"origin"`
}

// Usual returns the default settings.
func Usual() Settings {
	return Settings{Variant: gnn.General, Seed: 1, Episodes: 3000, Samples: 12, Rate: 2e-3, Entropy: 0.2}
}

const (
	// batch is the problems in an episode.
	batch = 8
	// checks is how often a whole run is validated, and patience how many checks may pass with no gain
	// once it is settled.
	checks, patience = 40, 10
)

// Point is one check of a run.
type Point struct {
	Episode int `json:"episode"`
	// Stage counts from 1.
	Stage int `json:"stage"`
	// Validation is the geometric mean of the policy's objective over Greedy-TEC's on the validation set.
	Validation float64 `json:"validation"`
	// Drawn is the same for the draws since the last check, or 0 before the first.
	Drawn float64 `json:"drawn"`
	// Correlation is the surrogate's mean rank correlation on unseen plans, where there is one.
	Correlation float64 `json:"correlation"`
}

// Each use of chance has its own stream.
const (
	forWeights = iota
	forValidation
	forEpisodes
	forSurrogate
	forRanking
)

func (s *Settings) newRNG(use, number int) *rand.Rand {
	return rand.New(rand.NewPCG(s.Seed*8+uint64(use), uint64(number)*0x9e3779b97f4a7c15))
}

// stageAt gives the curriculum a tenth of the run on small problems, and a fifth on middling ones.
func (s *Settings) stageAt(episode int) int {
	switch progress := float64(episode) / float64(s.Episodes); {
	case s.NoCurriculum || progress >= 0.3:
		return 2
	case progress >= 0.1:
		return 1
	}
	return 0
}

// entropyAt is the weight of the entropy. If it decays, the last three tenths of the run are without it.
func (s *Settings) entropyAt(episode int) float64 {
	const decaying = 0.7
	if !s.Decay {
		return s.Entropy
	}
	return s.Entropy * max(0, 1-float64(episode)/(decaying*float64(s.Episodes)))
}

// isSettled reports whether training has stopped changing by an episode. Until then, a check that gains
// nothing does not show that later ones will not.
func (s *Settings) isSettled(episode int) bool {
	isDecaying := s.Decay && s.entropyAt(episode) > 0
	return s.stageAt(episode) == stages-1 && !isDecaying
}

// rateAt rises over the first episodes, and then falls along a cosine.
func (s *Settings) rateAt(episode int) float64 {
	return s.Rate * min(1, float64(episode+1)/10) * (0.51 + 0.49*math.Cos(math.Pi*float64(episode)/float64(s.Episodes)))
}

// Start returns the state before the first episode. A nil model stands for an untrained one.
func Start(s Settings, from *gnn.Model) (*State, error) {
	switch {
	case s.Episodes < 1:
		return nil, errors.New("training needs at least 1 episode")
	case s.Samples < 2 || s.Samples > 1024:
		return nil, errors.New("training needs from 2 to 1024 samples")
	case !(s.Rate > 0 && s.Rate <= 1):
		return nil, errors.New("the learning rate must be above 0, and at most 1")
	case !(s.Entropy >= 0 && s.Entropy <= 1e3):
		return nil, errors.New("the entropy coefficient must be from 0 to 1000")
	case from == nil:
		from = gnn.NewModel(s.Variant, s.newRNG(forWeights, 0))
	}
	s.Variant = from.Variant
	return &State{Settings: s, Policy: learner{Weights: slices.Clone(from.Weights)}}, from.Validate()
}

// Run goes on until the last episode, an early stop, or the end of ctx. It calls checked after each
// check. Whenever it returns, the state is fit to be saved and resumed.
func (s *State) Run(ctx context.Context, source Source, checked func(Point) error) error {
	r, err := newRun(s, source)
	if err == nil && s.Surrogate && s.Critic.Weights == nil {
		err = r.pretrain(ctx)
	}
	every := max(1, s.Episodes/checks)
	for err == nil && ctx.Err() == nil {
		due := s.Episode%every == 0 || s.Episode == s.Episodes
		switch {
		case due && (len(s.Curve) == 0 || s.Curve[len(s.Curve)-1].Episode < s.Episode):
			err = checked(r.check())
		case s.Episode >= s.Episodes || s.Stale >= patience:
			return nil
		default:
			err = r.episode()
		}
	}
	return errors.Join(err, ctx.Err())
}
