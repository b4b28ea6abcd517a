package train

import (
	"math"
	"slices"
)

// leastSpread keeps tiny differences from being scaled up.
const leastSpread = 0.005

// advantages weighs each draw for one problem, given their rewards.
func (s *State) advantages(rewards []float64) []float64 {
	if s.MovingBaseline {
		return slices.Repeat([]float64{s.sharedAdvantage(rewards)}, len(rewards))
	}
	return groupAdvantages(rewards)
}

// groupAdvantages is equation 19, in units of the group's spread.
func groupAdvantages(rewards []float64) []float64 {
	centre := mean(rewards)
	spread := math.Sqrt(meanSquare(rewards, centre))
	advantages := make([]float64, len(rewards))
	for k, reward := range rewards {
		advantages[k] = (reward - centre) / (spread + leastSpread)
	}
	return advantages
}

// sharedAdvantage is Algorithm 2's one for all draws: their mean reward, normalised, less its moving average.
//
// A draw's own reward is only one part in len(rewards) of that mean, and the other parts are noise to it. Without
// the factor that makes up for this, the entropy's gradient would outweigh the reward's.
func (s *State) sharedAdvantage(rewards []float64) float64 {
	if s.Variance == 0 { // nothing to compare with yet
		return 0
	}
	return float64(len(rewards)) * (mean(rewards) - s.Baseline) / (math.Sqrt(s.Variance) + leastSpread)
}

// updateBaseline takes in the mean reward of each problem of an episode.
func (s *State) updateBaseline(rewards []float64) {
	memory := 0.9
	if s.Variance == 0 {
		memory = 0
	}
	s.Baseline = memory*s.Baseline + (1-memory)*mean(rewards)
	s.Variance = memory*s.Variance + (1-memory)*meanSquare(rewards, s.Baseline)
}

// meanSquare is that of the values' distances from a centre.
func meanSquare(values []float64, centre float64) (sum float64) {
	for _, v := range values {
		sum += (v - centre) * (v - centre) / float64(len(values))
	}
	return sum
}
