package nn

import "math"

// Adam is the state of Kingma and Ba's optimiser. The zero value is ready.
type Adam struct {
	Steps        int
	Mean, Square []float32
}

// Step moves the weights against their gradient. A gradient that is not finite is passed over.
func (a *Adam) Step(weights, gradient []float32, rate float64) {
	const meanDecay, squareDecay, tiny = 0.9, 0.99, 1e-8
	for _, g := range gradient {
		if !(math.Abs(float64(g)) < 1e15) {
			return
		}
	}
	if len(a.Mean) == 0 {
		a.Mean = make([]float32, len(weights))
		a.Square = make([]float32, len(weights))
	}
	a.Steps++
	rate *= math.Sqrt(1-math.Pow(squareDecay, float64(a.Steps))) / (1 - math.Pow(meanDecay, float64(a.Steps)))
	for i, g := range gradient {
		a.Mean[i] = meanDecay*a.Mean[i] + (1-meanDecay)*g
		a.Square[i] = squareDecay*a.Square[i] + (1-squareDecay)*g*g
		weights[i] -= float32(rate * float64(a.Mean[i]) / (math.Sqrt(float64(a.Square[i])) + tiny))
	}
}
