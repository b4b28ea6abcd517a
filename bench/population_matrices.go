package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/schedule"
)

// matrixRuns is one solver's runs on a set of matrices.
type matrixRuns struct {
	solver string
	// excess has, by matrix and then by seed, the share by which a makespan is above the best known.
	excess []float64
	// best and seconds are by matrix: the least excess, and the mean time of a run.
	best, seconds []float64
	searches      []page.Search
}

func (m *matrixRuns) add(s schedule.Standing, known float64, searches []page.Search) {
	first := len(m.excess)
	for _, run := range s.Runs {
		m.excess = append(m.excess, run.Time/known-1)
	}
	m.solver = s.Solver
	m.best = append(m.best, slices.Min(m.excess[first:]))
	m.seconds = append(m.seconds, s.SolveSeconds)
	m.searches = append(m.searches, searches...)
}

// braun compares the solvers on Braun's matrices, and on those of the next size.
func (b *populationTables) braun() error {
	for _, size := range hcspSizes[:2] {
		matrices, err := (&qualityTables{b.options}).hcspSuite(size)
		if err != nil {
			return err
		}
		if matrices.cases == nil {
			continue
		}
		solvers := make([]matrixRuns, len(b.compared()))
		for _, matrix := range matrices.cases {
			c, err := b.compare(matrix.workflow, matrix.platform)
			if err != nil {
				return err
			}
			for i, s := range c.Solvers {
				solvers[i].add(s, matrix.known, c.runsOf(s.Solver))
			}
		}
		b.figures.show(matrixSection(size, b.comparisonEffort(), solvers))
		if err := b.showChoices(size, runsOfHHRL(solvers).searches); err != nil {
			return err
		}
	}
	return nil
}

// runsOfHHRL is empty if hhrl was not compared.
func runsOfHHRL(solvers []matrixRuns) matrixRuns {
	i := slices.IndexFunc(solvers, func(m matrixRuns) bool { return m.solver == "hhrl" })
	if i < 0 {
		return matrixRuns{}
	}
	return solvers[i]
}

func matrixSection(size, effort string, solvers []matrixRuns) page.Section {
	s := page.Section{
		Title: "HHRL: matrices of " + size,
		Note: "Makespans are above the best known, as means over the matrices. " + effort +
			" The lead of hhrl is the mean difference between runs of one matrix and seed, with its standard error.",
		Table: [][]string{{"solver", "best", "mean", "lead of hhrl", "diversity", "its change", "solve"}},
	}
	hhrl := runsOfHHRL(solvers)
	for _, m := range solvers {
		var lead, diversity, swing string
		if m.solver != hhrl.solver && len(m.excess) == len(hhrl.excess) && len(m.excess) > 1 {
			mean, standardError := pairedDifference(m.excess, hhrl.excess)
			lead = fmt.Sprintf("%+.3f ± %.3f", 100*mean, 100*standardError)
		}
		if m.searches != nil {
			mean, step := lateDiversity(m.searches)
			diversity = fmt.Sprintf("%.1f%%", 100*mean)
			swing = fmt.Sprintf("%.1f%%", 100*step)
		}
		s.Table = append(s.Table, []string{
			m.solver, percent(1 + stat.Mean(m.best, nil)), percent(1 + stat.Mean(m.excess, nil)),
			lead, diversity, swing, fmt.Sprintf("%.2f s", stat.Mean(m.seconds, nil)),
		})
	}
	return s
}

// pairedDifference gives the mean of a − b, and its standard error.
func pairedDifference(a, b []float64) (mean, standardError float64) {
	differences := floats.SubTo(make([]float64, len(a)), a, b)
	mean, deviation := stat.MeanStdDev(differences, nil)
	return mean, stat.StdErr(deviation, float64(len(differences)))
}
