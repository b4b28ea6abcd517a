package random

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// EverySolution visits each order and choice of options, with balanced routes.
func EverySolution(p *model.Problem, visit func(model.Score)) {
	e := model.NewEvaluator(p)
	s := p.NewSolution()
	var extend func(placed int)
	extend = func(placed int) {
		if placed == p.Tasks() {
			visit(e.Evaluate(s))
		}
		for task := range int32(p.Tasks()) {
			unplaced := func(other int32) bool { return s.Choice[other] == model.None }
			if !unplaced(task) || slices.ContainsFunc(p.Graph.Parents(task), unplaced) {
				continue
			}
			for option, end := p.OptionRange(task); option < end; option++ {
				apart := func(twin int32) bool {
					return !unplaced(twin) && p.Options[s.Choice[twin]].Site != p.Options[option].Site
				}
				if group := p.Group[task]; group == model.None || !slices.ContainsFunc(p.Groups.At(group), apart) {
					s.Order[placed] = task
					s.Choice[task] = option
					extend(placed + 1)
					s.Choice[task] = model.None
				}
			}
		}
	}
	extend(0)
}
