package bound

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// narrowings is how often options are ruled out, and the times before and after the others worked out again.
const narrowings = 3

// narrow sets the floors of the options to those that hold in a region. It reports whether that may have any plan.
func (r *relaxation) narrow(g *region) (hasPlans bool) {
	r.region = g
	r.ruledOut = g.ruledOut
	for range narrowings {
		r.findTimes()
		hasNarrowed := false
		for task := range int32(r.Tasks()) {
			first, end := r.OptionRange(task)
			for option := first; option < end; option++ {
				if g.ruledOut[option] {
					continue
				}
				r.retime(task, option)
				if !r.fitsRegion(option) {
					g.ruledOut[option] = true
					hasNarrowed = true
				}
			}
			if !slices.Contains(g.ruledOut[first:end], false) {
				return false
			}
		}
		if !hasNarrowed {
			break
		}
	}
	return true
}

// findTimes works out the heads and the tails from what the region says of its joints.
func (r *relaxation) findTimes() {
	clear(r.heads)
	clear(r.tails)
	for i, j := range r.joints {
		start := r.region.starts[i]
		raise(r.row(r.heads, j.task), start.lo)
		// Its parents have ended by its latest start, and the plan goes on until its least length.
		for _, parent := range r.Graph.Parents(j.task) {
			raise(r.row(r.tails, parent), r.region.length.lo-start.hi)
		}
	}
	r.findHeads()
	r.findTails()
}

// retime gives an option the head and the tail that findTimes has found.
func (r *relaxation) retime(task, option int32) {
	o := &r.Options[option]
	f := &r.options[option]
	f.head, _ = r.times(task, o)
	f.tail = r.cell(r.tails, task, r.Sites[o.Site].Place)
}

func (r *relaxation) fitsRegion(option int32) bool {
	const rounding = 1 + 1e-9
	site := r.Options[option].Site
	f := &r.options[option]
	billed := r.paidBefore(site, f.head) + f.length
	return f.span() <= r.region.length.hi*rounding && billed <= r.region.billed[site].hi*rounding
}

func (r *relaxation) narrowingWork() int64 {
	return int64(r.Reads.Total()*r.sites*r.sites/2 + 20*len(r.Options))
}

// billed is the range of the time, within the plan's length, for which a site is paid.
func (r *relaxation) billed(site int32) interval {
	billed := r.region.billed[site]
	billed.hi = min(billed.hi, r.region.length.hi)
	billed.lo = min(billed.lo, billed.hi)
	return billed
}

// lastUse is the latest that a task can end on a site.
func (r *relaxation) lastUse(site int32) float64 {
	if site == model.None || r.Sites[site].StartsLate {
		return r.region.length.hi
	}
	return r.billed(site).hi
}
