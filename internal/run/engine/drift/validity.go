// Package drift decides when a run needs a new plan. Times are seconds from the start of the run.
//
// A plan is invalid when something has happened that it has no answer to, such as a lost site. No new
// work starts until there is another (see Validity). A plan is only stale when the run has drifted from
// its times. The run then goes on while a better plan is looked for (see Monitor).
package drift

// gathering is the seconds for which more bad news is awaited, so that one new plan answers it all.
const gathering = 0.25

// Validity says whether the present plan can still be followed. Its zero value says that it can.
type Validity struct {
	invalid bool
	// replanAt is when to stop waiting for more bad news.
	replanAt float64
}

// Invalidate calls for a new plan after a short wait.
func (v *Validity) Invalidate(now float64) {
	if !v.invalid {
		v.invalid = true
		v.replanAt = now + gathering
	}
}

// InvalidateAtOnce calls for a new plan when no more news is to be expected.
func (v *Validity) InvalidateAtOnce() { *v = Validity{invalid: true} }

// Renew says that a new plan has taken over.
func (v *Validity) Renew() { *v = Validity{} }

// Invalid reports whether a new plan is needed.
func (v *Validity) Invalid() bool { return v.invalid }

// WaitIsOver reports whether an invalid plan has waited long enough for more news.
func (v *Validity) WaitIsOver(now float64) bool { return now >= v.replanAt }
