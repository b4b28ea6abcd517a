package page

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/view/report"
)

// AddFits adds the runtime fits of the first kinds that have any.
func (p *Page) AddFits(summary *learn.Summary) {
	const mostPlots, mostRows = 12, 60
	s := Section{Title: "Runtime fits", Table: [][]string{{"kind", "samples", "runtime at speed 1", "RMSE", "R²"}}}
	for _, k := range summary.Kinds {
		f := k.Runtime
		if f == nil || len(s.Table) > mostRows {
			continue
		}
		explained := "–"
		if f.R2 != nil {
			explained = fmt.Sprintf("%.2f", *f.R2)
		}
		formula := report.Formula(f, units.Seconds)
		s.Table = append(s.Table, []string{k.Kind, strconv.Itoa(f.Samples), formula, units.Seconds(f.RMSE), explained})
		if f.Samples > 1 && len(s.Plots) < mostPlots {
			s.Plots = append(s.Plots, fitPlot(k.Kind, f))
		}
	}
	if len(s.Table) > 1 {
		p.Sections = append(p.Sections, s)
	}
}

func fitPlot(kind string, f *learn.FitSummary) Plot {
	samples := Series{Name: "tasks", Style: Points}
	line := Series{Name: "fit", Style: Line}
	band := Series{Name: "90% interval", Style: Band}
	for _, p := range f.Points {
		samples.Add(Point{X: p.X, Y: p.Y})
	}
	for _, at := range f.Course {
		line.Add(Point{X: at.X, Y: at.Y})
		band.Add(Point{X: at.X, Y: at.Low})
	}
	for _, at := range slices.Backward(f.Course) {
		band.Add(Point{X: at.X, Y: at.High})
	}
	return Plot{
		Title:  kind,
		X:      Axis{Label: "inputs", Unit: Bytes, FromZero: true},
		Y:      Axis{Label: "runtime", Unit: Seconds, FromZero: true},
		Series: []Series{samples, line, band},
	}
}
