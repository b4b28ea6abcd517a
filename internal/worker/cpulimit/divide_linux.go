package cpulimit

import (
	"cmp"
	"math"
	"slices"
)

// roundingSlack allows for rounding in sums of shares.
const roundingSlack = 1e-9

// demand is what one task has been granted, and what it is trying to take.
type demand struct {
	cores float64
	// runnable is how many of its threads are on a CPU or waiting for one.
	runnable int
}

// divide returns how many of the CPUs to confine each task to, or 0 to leave it free. The CPUs are
// divided by shares, and what one task does not use goes to the others, so none is left idle.
func divide(demands []demand, cpus int) []int {
	widths := make([]int, len(demands))
	var busy []int
	var shares float64
	for i, d := range demands {
		if d.runnable > 0 {
			busy = append(busy, i)
			shares += d.cores
		}
	}
	// Shares that the machine cannot honour would be pinned unevenly. The kernel does better.
	if shares > float64(cpus)+roundingSlack {
		return widths
	}
	threadsPerCore := func(i int) float64 { return float64(demands[i].runnable) / demands[i].cores }
	slices.SortFunc(busy, func(a, b int) int { return cmp.Compare(threadsPerCore(a), threadsPerCore(b)) })
	left := float64(cpus)
	for _, i := range busy {
		d := demands[i]
		fairShare := min(float64(d.runnable), left*d.cores/shares)
		left -= fairShare
		shares -= d.cores
		if width := max(1, int(math.Ceil(fairShare-roundingSlack))); width < min(d.runnable, cpus) {
			widths[i] = width
		}
	}
	return widths
}
