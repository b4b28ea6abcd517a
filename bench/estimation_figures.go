package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/tierwise/tierwise/internal/view/page"
)

func (r *estimationResult) fits() page.Section {
	s := page.Section{
		Title: "HHRL: runtime against input size",
		Note: "As the paper's figure 7, where two kinds of three have an R² above 0.8, and all a p below 0.05. " +
			"A fit is runtime = a + b × size.",
		Table: [][]string{{"kind", "trace", "variation of size", "a", "b", "RMSE", "R²", "p"}},
	}
	for _, k := range r.Kinds {
		s.Table = append(s.Table, []string{
			k.Name, k.Trace, fmt.Sprintf("%.2f", k.Variation),
			fmt.Sprintf("%.3g s", k.Fit.A), fmt.Sprintf("%.3g s/MB", k.Fit.B*1e6),
			fmt.Sprintf("%.3g s", k.Fit.RMSE), fmt.Sprintf("%.2f", k.Fit.R2), fmt.Sprintf("%.1g", k.Fit.P),
		})
		tasks := page.Series{Name: "tasks", Style: page.Points}
		line := page.Series{Name: "fit", Style: page.Line}
		var sizes []float64
		for _, t := range k.Tasks {
			tasks.Add(page.Point{X: t.Input, Y: t.Seconds})
			sizes = append(sizes, t.Input)
		}
		for _, size := range []float64{slices.Min(sizes), slices.Max(sizes)} {
			line.Add(page.Point{X: size, Y: k.Fit.At(size)})
		}
		s.Plots = append(s.Plots, page.Plot{
			Title:  k.Name,
			X:      page.Axis{Label: "inputs", Unit: page.Bytes},
			Y:      page.Axis{Label: "runtime", Unit: page.Seconds, FromZero: true},
			Series: []page.Series{tasks, line},
		})
	}
	return s
}

func (r *estimationResult) plans(effort string) page.Section {
	sources := []string{"from size alone", "from regression", "from true runtimes"}
	s := page.Section{
		Title: "HHRL: plans from estimates",
		Note: "As the paper's table 7 and figure 8, where regression improves every solver's plans. " +
			"Cells are the true makespan in seconds, with its standard deviation. " + effort,
		Table: [][]string{slices.Concat([]string{"solver"}, sources, []string{"regression against size"})},
	}
	var x page.Axis
	means := make([][3]float64, len(r.Solvers))
	deviations := make([][3]float64, len(r.Solvers))
	for i, m := range r.Solvers {
		x.Names = append(x.Names, m.Solver)
		cells := []string{m.Solver}
		for j, runs := range [][]float64{m.BySize, m.ByRegression, m.ByTruth} {
			means[i][j], deviations[i][j] = stat.MeanStdDev(runs, nil)
			cell := fmt.Sprintf("%.2f", means[i][j])
			if !math.IsNaN(deviations[i][j]) {
				cell += fmt.Sprintf(" ± %.2f", deviations[i][j])
			}
			cells = append(cells, cell)
		}
		s.Table = append(s.Table, append(cells, change(means[i][1]/means[i][0])))
	}
	mean := func(solver, source int) float64 { return means[solver][source] }
	deviation := func(solver, source int) float64 { return deviations[solver][source] }
	s.Plots = []page.Plot{
		grouped("Mean", x, page.Axis{Label: "true makespan in seconds"}, sources, mean),
		grouped("Standard deviation", x, page.Axis{Label: "seconds", FromZero: true}, sources, deviation),
	}
	return s
}
