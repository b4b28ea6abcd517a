package nn

import (
	"math"
	"slices"
)

// Softmax turns logits into odds, in place, and returns their entropy.
func Softmax[F Float](logits []F) (entropy float64) {
	highest := slices.Max(logits)
	total := 0.0
	weighted := 0.0
	for i, logit := range logits {
		// The floor keeps every odds above 0, and clear of slow subnormal numbers.
		below := max(float64(logit-highest), -30)
		weight := math.Exp(below)
		logits[i] = F(weight)
		total += weight
		weighted += weight * below
	}
	for i := range logits {
		logits[i] /= F(total)
	}
	return math.Log(total) - weighted/total
}

// Reinforce returns one choice's loss, -advantage × log(odds of the choice) - bonus × entropy, and
// replaces the logits with its gradient.
func Reinforce[F Float](logits []F, chosen int, advantage, bonus float64) (loss float64) {
	entropy := Softmax(logits)
	loss = -advantage*math.Log(float64(logits[chosen])) - bonus*entropy
	for i, odds := range logits {
		logits[i] = odds * F(advantage+bonus*(math.Log(float64(odds))+entropy))
	}
	logits[chosen] -= F(advantage)
	return loss
}
