package spend

import "github.com/tierwise/tierwise/platform"

// Level is how far a run has limited its use of paid sites, to keep to its budget.
type Level uint8

const (
	// Unrestricted runs use any site.
	Unrestricted Level = iota
	// FetchOnly runs start no task on a site that charges for it, but may fetch files from one.
	FetchOnly
	// FreeOnly runs have nothing more to do with any site that charges, and make its files again.
	FreeOnly
)

// Charges reports whether a remote site has any price.
func Charges(s *platform.Site) bool { return !s.IsDevice() && s.Price != platform.Price{} }

// ChargesForTasks reports whether a site has a price for anything but sending files.
func ChargesForTasks(s *platform.Site) bool {
	return s.Price != platform.Price{PerGBOut: s.Price.PerGBOut}
}

// Restriction decides when a run moves to the next Level. Its zero value is Unrestricted.
type Restriction struct {
	level Level
	// refusedInPlan means that a call has been refused since the last new plan.
	refusedInPlan bool
	// everRefused means that one has been at all, and endedAtRefusal counts the attempts that had ended then.
	everRefused    bool
	endedAtRefusal int
}

// Level is the present level.
func (r *Restriction) Level() Level { return r.level }

// Refused notes that the guard has refused a call, when so many attempts had ended. A new plan within
// what is left is tried first. If the run has got no further since that was last tried, it must tighten.
func (r *Restriction) Refused(endedAttempts int) (mustTighten bool) {
	noProgress := r.everRefused && r.endedAtRefusal == endedAttempts
	r.refusedInPlan, r.everRefused = true, true
	r.endedAtRefusal = endedAttempts
	return r.level > Unrestricted || noProgress
}

// MustCheckPlan reports whether the next plan answers a refusal, and so has to fit what is left.
func (r *Restriction) MustCheckPlan() bool { return r.refusedInPlan && r.level == Unrestricted }

// PlanChanged notes that a new plan has taken over.
func (r *Restriction) PlanChanged() { r.refusedInPlan = false }

// Tighten moves to the next level, and reports false if there is none.
func (r *Restriction) Tighten() bool {
	if r.level == FreeOnly {
		return false
	}
	r.level++
	return true
}

// TightenFully moves to the last level.
func (r *Restriction) TightenFully() { r.level = FreeOnly }

// Excludes reports whether the budget has ended all use of a site.
func (r *Restriction) Excludes(s *platform.Site) bool { return r.level == FreeOnly && Charges(s) }

// Closes reports whether a site may be given no more tasks.
func (r *Restriction) Closes(s *platform.Site) bool {
	return r.level > Unrestricted && ChargesForTasks(s) || r.Excludes(s)
}
