package main

import "fmt"

// realFigures are one solver's real runs of a workload, as medians over the repeats.
type realFigures struct {
	time, wall, energy, cost, megabytes, objective float64
	// ratio is the objective over that of auto.
	ratio float64
}

func realFiguresOf(repeats []study, solver string) realFigures {
	return realFigures{
		time:      medianOf(repeats, func(s study) float64 { return s.second[solver].Actual.Time }),
		wall:      medianOf(repeats, func(s study) float64 { return s.second[solver].Wall }),
		energy:    medianOf(repeats, func(s study) float64 { return s.second[solver].Actual.Energy }),
		cost:      medianOf(repeats, func(s study) float64 { return s.second[solver].Actual.Cost }),
		megabytes: medianOf(repeats, func(s study) float64 { return float64(s.second[solver].Moved()) / 1e6 }),
		objective: medianOf(repeats, func(s study) float64 { return s.objective(solver) }),
		ratio:     medianOf(repeats, func(s study) float64 { return s.objective(solver) / s.objective("auto") }),
	}
}

// realRuns compares solvers by what their runs took, not by what their plans promised.
func (b *testbedTables) realRuns() error {
	all, err := b.studyAll()
	if err != nil {
		return err
	}
	printHeader("workload", "solver", "time", "whole command", "energy", "cost", "moved", "objective", "against auto")
	for _, w := range all {
		for _, solver := range realSolvers {
			s := realFiguresOf(w.repeats, solver)
			fmt.Printf("| %s | %s | %.1f s | %.1f s | %.0f J | $%.6f | %.1f MB | %.3f | %+.1f%% |\n",
				w.Name, solver, s.time, s.wall, s.energy, s.cost, s.megabytes, s.objective, 100*(s.ratio-1))
		}
	}
	fmt.Println()
	for _, w := range all {
		printAbout(w.Workload)
	}
	return nil
}
