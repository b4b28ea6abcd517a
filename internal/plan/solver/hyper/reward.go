package hyper

import "math"

const (
	// usualReward is that of a round that gains as much as recent ones.
	usualReward = 0.5
	// steepness makes no gain worth 0.12, and twice the usual gain 0.88.
	steepness = 2
	// recency is the last round's weight in the usual gain.
	recency = 0.2
)

// rewarder scores a gain against those of recent rounds. No fixed scale would do, since gains shrink
// a thousandfold in a run.
type rewarder struct{ usualGain float64 }

// reward is equation 10, on the share by which a round has lowered the objective.
func (w *rewarder) reward(before, after float64) float64 {
	gain := 0.0
	if after < before { // it may rise while a plan is brought within its limits
		gain = 1 - after/before
	}
	if w.usualGain == 0 {
		w.usualGain = gain
		return usualReward
	}
	surplus := gain/w.usualGain - 1
	w.usualGain += recency * (gain - w.usualGain)
	return 1 / (1 + math.Exp(-steepness*surplus))
}
