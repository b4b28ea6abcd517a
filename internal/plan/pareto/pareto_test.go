package pareto_test

import (
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/pareto"
	"github.com/tierwise/tierwise/schedule"
)

func TestMenu(t *testing.T) {
	points := []schedule.Figures{
		{Time: 100, Energy: 9, Cost: 0},
		{Time: 10, Energy: 5, Cost: 8},
		{Time: 50, Energy: 9, Cost: 9},     // beaten by the one above
		{Time: 10.1, Energy: 5, Cost: 7.9}, // all but equal to it
		{Time: 30, Energy: 1, Cost: 3},
		{Time: 12, Energy: 5, Cost: 7},
		{Time: 60, Energy: 5, Cost: 1},
		{Time: 100, Energy: 9, Cost: 0},
	}
	for size, want := range map[int][]int{9: {1, 5, 4, 6, 0}, 4: {1, 4, 6, 0}, 2: {1, 0}} {
		if got := pareto.Menu(points, size); !slices.Equal(got, want) {
			t.Errorf("menu of %d: %v, want %v", size, got, want)
		}
	}
}
