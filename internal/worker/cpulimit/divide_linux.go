package cpulimit

import (
	"cmp"
	"math"
	"slices"
)

// slack allows for rounding in sums of shares.
const slack = 1e-9

// claim is what one task has been granted, and what it is trying to take.
type claim struct {
	cores float64
	// runnable is how many of its threads are on a CPU or waiting for one.
	runnable int
}

// divide returns how many of the CPUs to confine each task to, or 0 to leave it free. The CPUs are
// divided by shares, and what one task does not use goes to the others, so none is left idle.
func divide(claims []claim, cpus int) []int {
	widths := make([]int, len(claims))
	var busy []int
	var shares float64
	for i, c := range claims {
		if c.runnable > 0 {
			busy = append(busy, i)
			shares += c.cores
		}
	}
	// Shares that the machine cannot honour would be pinned unevenly. The kernel does better.
	if shares > float64(cpus)+slack {
		return widths
	}
	greed := func(i int) float64 { return float64(claims[i].runnable) / claims[i].cores }
	slices.SortFunc(busy, func(a, b int) int { return cmp.Compare(greed(a), greed(b)) })
	left := float64(cpus)
	for _, i := range busy {
		c := claims[i]
		due := min(float64(c.runnable), left*c.cores/shares)
		left, shares = left-due, shares-c.cores
		if width := max(1, int(math.Ceil(due-slack))); width < min(c.runnable, cpus) {
			widths[i] = width
		}
	}
	return widths
}
