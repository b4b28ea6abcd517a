package effort

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// Usual is about a second's work on two cores.
const Usual = 1.3 * PerSecond

// Default is the work worth spending on a problem whose plan will last about the given seconds.
func Default(p *model.Problem, length float64) int64 {
	const (
		// least is too short for anyone to notice.
		least = 0.04 * PerSecond
		// runShare is the most of the run's own length that two cores spend on planning it.
		runShare = 0.02
		// mostTasks is the size from which the wait grows only with the few passes that every search makes.
		mostTasks = 100_000
	)
	tasks := float64(p.Tasks())
	work := Usual * max(1, math.Pow(min(tasks, mostTasks)/1000, 0.4))
	work = min(work, max(least, 2*runShare*length*PerSecond))
	// A small problem has few plans to try.
	work = min(work, 20_000*tasks*float64(len(p.Options)))
	oneSite := !slices.ContainsFunc(p.Options, func(o model.Option) bool { return o.Site != p.Options[0].Site })
	if oneSite {
		work = min(work, least)
	}
	return int64(work)
}

// Evaluation is about the work of evaluating one solution.
func Evaluation(p *model.Problem) int64 { return int64(8*p.Tasks() + 4*p.Reads.Total()) }
