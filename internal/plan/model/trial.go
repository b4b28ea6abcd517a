package model

import "github.com/tierwise/tierwise/schedule"

// Trial is what placing a task would do.
type Trial struct {
	Start, Finish float64
	// Done is when its results would have been delivered too.
	Done float64
	// Added is what the figures would grow by. Its energy leaves out the idle draw.
	Added schedule.Figures
	// Rent is the part of the added cost that keeps the task's own VM for longer.
	Rent float64
	// Sending is the seconds for which its new hops would flow.
	Sending float64
	// Stranded is set when a file could not get where it is needed.
	Stranded bool
}

// Try says what Place would do, and changes nothing but the task's own times.
func (e *Evaluator) Try(task, option int32, route Route) Trial {
	before := e.totals
	moves := len(e.moves)
	site := e.Options[option].Site
	use := e.uses[site]
	e.trying = true
	done := e.Place(task, option, route)
	e.trying = false
	trial := Trial{
		Start: e.Start[task], Finish: e.Finish[task], Done: done,
		Added: schedule.Figures{
			Time:   e.totals.time - before.time,
			Energy: e.totals.energy - before.energy,
			Cost:   e.totals.cost - before.cost,
		},
		Rent:     e.Sites[site].ExtraRent(use, e.uses[site]),
		Stranded: e.totals.stranded > before.stranded,
	}
	for _, m := range e.moves[moves:] {
		trial.Sending += m.finish - m.start
	}
	for _, resource := range e.touched {
		e.timelines[resource].restore()
	}
	e.touched = e.touched[:0]
	e.restoreUses()
	e.totals = before
	e.dropMoves(moves)
	return trial
}

// rounding keeps a best case below a trial whose figures, being differences of large numbers, were rounded down.
const rounding = 1 - 1e-6

// BestCase is a trial in which a task waits only for its parents and the site's cores, and its inputs come for free
// over the site's fastest hop. Try gives no figure that is lower, and takes several times as long.
func (e *Evaluator) BestCase(task, option int32) Trial {
	o := &e.Options[option]
	s := &e.Sites[o.Site]
	e.Work += bestCaseWork + int64(len(e.Reads.At(task)))
	ready, sending := e.fetchAtBest(task, s.Place)
	start := max(ready, e.opens[o.Site])
	for _, parent := range e.After.At(task) { // fetchAtBest covers those that pass a file
		start = max(start, e.Finish[parent])
	}
	if s.CallBased {
		start = max(start, e.pools[o.Site].firstFree(s))
	} else {
		start = e.findSlot(claim{s.cores, o.Share}, noClaim, start, o.Seconds).start
	}
	finish := start + o.Seconds

	// The task may really start later, and so not turn a VM on any sooner than it is now.
	use := e.uses[o.Site]
	if !use.IsEmpty() {
		use.Last = max(use.Last, finish)
	} else {
		use = Use{start, finish}
	}
	rent := rounding * s.ExtraRent(e.uses[o.Site], use)
	return Trial{
		Start: start, Finish: finish, Done: finish, Rent: rent, Sending: sending,
		Added: schedule.Figures{
			Time:   max(0, finish-e.totals.time),
			Energy: rounding * o.Energy,
			Cost:   rounding*o.Cost + rent,
		},
	}
}

// fetchAtBest gives floors under the time at which a task's inputs are at a place, and the seconds for which they flow.
func (e *Evaluator) fetchAtBest(task, place int32) (ready, sending float64) {
	perByte := rounding * e.leastPerByte[e.disks[place]]
	for _, bundle := range e.Reads.At(task) {
		arrival, there := e.Arrival(bundle, place)
		if !there {
			seconds := e.Bundles[bundle].Largest * perByte
			arrival = e.origins[bundle].ready + seconds
			sending += seconds
		}
		ready = max(ready, arrival)
	}
	return ready, sending
}
