package model

import "slices"

// Stretched returns the problem with the computing of one solution's options open to change, and
// the function that scales a task's. Other options stay as they were.
func (p *Problem) Stretched(s *Solution) (q *Problem, stretch func(task int32, factor float64)) {
	q = new(*p)
	q.Options = slices.Clone(p.Options)
	// An option's figures are linear in its computing, so those with none give the fixed part.
	fixed := make([]Option, p.Tasks())
	for task, choice := range s.Choice {
		fixed[task] = p.option(int32(task), p.Options[choice].Site, p.Options[choice].Share, 0)
	}
	return q, func(task int32, factor float64) {
		from := &fixed[task]
		usual := &p.Options[s.Choice[task]]
		o := &q.Options[s.Choice[task]]
		o.Seconds = from.Seconds + factor*(usual.Seconds-from.Seconds)
		o.Energy = from.Energy + factor*(usual.Energy-from.Energy)
		o.Cost = from.Cost + factor*(usual.Cost-from.Cost)
	}
}
