package gnn

import (
	"math"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// level is the tasks of one depth, which can all run side by side, as far as they have been placed.
type level struct {
	// left counts the tasks that are still to place, and placedWork sums the work of the others.
	left       int
	placedWork float64
	// end is when the last of those ends.
	end float64
	// loads is by site, in rounds: at 1 the level's tasks fill the site once. It is nil unless the level is under way.
	loads []float64
}

func (l *level) load(site int32) float64 {
	if l.loads == nil {
		return 0
	}
	return l.loads[site]
}

// round is the one, from 1, in which a task would run on a site that has so many lanes for it.
func (l *level) round(site int32, lanes float64) float64 {
	return max(1, math.Ceil(l.load(site)+1/lanes-1e-9))
}

// lanesOf is how many tasks like this one its site could run at once, and at least one.
func lanesOf(p *model.Problem, task int32, o *model.Option) float64 {
	const most = 1e9 // keeps sums of lanes finite
	return min(max(1, p.AtOnce(task, o)), most)
}

func (v *progress) levelOf(task int32) *level { return &v.underWay[v.depth[task]] }

func (v *progress) recordInLevel(task int32, o *model.Option, finish float64) {
	l := v.levelOf(task)
	l.left--
	if l.left == 0 {
		l.loads = nil
		return
	}
	if l.loads == nil {
		l.loads = make([]float64, len(v.Sites))
	}
	l.loads[o.Site] += 1 / lanesOf(v.Problem, task, o)
	l.placedWork += v.workOf(task)
	l.end = max(l.end, finish)
}
