// Package pareto picks a short menu from plans that trade time, energy and cost against each other.
package pareto

import (
	"cmp"
	"math"
	"slices"

	"github.com/tierwise/tierwise/schedule"
)

// alike is the share by which two figures may differ and not be worth a choice.
const alike = 0.02

func axes(f schedule.Figures) [3]float64 { return [3]float64{f.Time, f.Cost, f.Energy} }

// covers reports whether a is, on every figure, no worse than b by more than a share.
func covers(a, b schedule.Figures, share float64) bool {
	return a.Time <= b.Time*(1+share) && a.Energy <= b.Energy*(1+share) && a.Cost <= b.Cost*(1+share)
}

// Menu returns the indexes of at most size points, fastest first. None is beaten on every figure by
// any of the points. The best on each figure come first in choosing, then those that differ most
// from what is chosen; one that a chosen point all but matches is left out.
func Menu(points []schedule.Figures, size int) []int {
	var front []int
	for i, p := range points {
		if !slices.ContainsFunc(points, func(q schedule.Figures) bool { return q != p && covers(q, p, 0) }) {
			front = append(front, i)
		}
	}
	if front == nil {
		return nil
	}
	by := func(axis int) func(a, b int) int {
		return func(a, b int) int { return cmp.Compare(axes(points[a])[axis], axes(points[b])[axis]) }
	}
	var menu []int
	choose := func(i int) {
		menu = append(menu, i)
		front = slices.DeleteFunc(front, func(other int) bool { return covers(points[i], points[other], alike) })
	}
	// Distances are by ratio, with a floor so that a figure of 0 is not endlessly far away.
	var floor, least [3]float64
	for axis := range floor {
		floor[axis] = axes(points[slices.MaxFunc(front, by(axis))])[axis]/10 + 1e-300
		least[axis] = axes(points[slices.MinFunc(front, by(axis))])[axis]
	}
	for axis := range least {
		if len(front) > 0 && len(menu) < size {
			if best := slices.MinFunc(front, by(axis)); axes(points[best])[axis] == least[axis] {
				choose(best)
			}
		}
	}
	novelty := func(i int) float64 {
		nearest := math.Inf(1)
		for _, chosen := range menu {
			distance := 0.0
			for axis, a := range axes(points[i]) {
				distance += math.Abs(math.Log((a + floor[axis]) / (axes(points[chosen])[axis] + floor[axis])))
			}
			nearest = min(nearest, distance)
		}
		return nearest
	}
	for len(front) > 0 && len(menu) < size {
		choose(slices.MaxFunc(front, func(a, b int) int { return cmp.Compare(novelty(a), novelty(b)) }))
	}
	slices.SortStableFunc(menu, by(0))
	return menu
}
