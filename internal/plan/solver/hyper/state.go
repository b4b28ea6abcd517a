package hyper

// state is a band of the best objective's gap to its lower bound, and one of diversity.
type state struct{ gap, diversity string }

func (s state) String() string { return s.gap + "/" + s.diversity }

// stateOf goes by the gap, and not the objective itself, so that a table suits other problems.
func stateOf(objective, floor, diversity float64) state {
	s := state{gap: "far", diversity: "high"}
	// Each band is a fifth of the one before, since progress slows about as fast.
	switch {
	case objective <= floor*1.0004:
		s.gap = "closest"
	case objective <= floor*1.002:
		s.gap = "closer"
	case objective <= floor*1.01:
		s.gap = "close"
	case objective <= floor*1.05:
		s.gap = "near"
	case objective <= floor*1.25:
		s.gap = "mid"
	}
	switch {
	case diversity < 0.05:
		s.diversity = "low"
	case diversity <= 0.10:
		s.diversity = "medium"
	}
	return s
}
