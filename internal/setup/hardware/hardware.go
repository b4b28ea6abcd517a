// Package hardware measures the machine that it runs on. A probe runs it as a task on each site.
package hardware

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/host"
)

// Reading is what a machine has.
type Reading struct {
	Cores float64 `json:"cores"`
	// Memory is in bytes, or 0 if unknown.
	Memory float64 `json:"memory"`
	// Pace is rounds of a fixed mix of work in a second, on one core.
	Pace float64 `json:"pace"`
}

// Read takes about half a second. It keeps the best of a few periods, each long enough to feel the
// throttling of a function that has part of a core.
func Read() Reading {
	machine := host.Device()
	r := Reading{Cores: machine.Cores}
	if !math.IsInf(machine.Memory, 1) {
		r.Memory = machine.Memory
	}
	numbers := make([]float64, 1<<15)
	for range 3 {
		began := time.Now()
		rounds := 0.0
		for ; time.Since(began) < 200*time.Millisecond; rounds++ {
			round(numbers)
		}
		r.Pace = max(r.Pace, rounds/time.Since(began).Seconds())
	}
	return r
}

// round mixes arithmetic, branches and memory, and uses no special instruction that some machines lack.
func round(numbers []float64) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range numbers {
		x := random.Float64()
		numbers[i] = math.Sqrt(x) * (1 + x*(0.5+x/3))
	}
	slices.Sort(numbers)
}
