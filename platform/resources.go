package platform

// Resources are what a site offers, and what a task holds of that while it runs.
type Resources struct {
	Cores float64
	// Memory is in bytes.
	Memory float64
}

// Capacity is what the site's tasks may hold at once; for a site that runs calls, in one instance.
func (s *Site) Capacity() Resources { return Resources{Cores: s.Cores, Memory: s.Memory} }

// roundingSlack keeps a sum of fractions, such as ten tenths of a core, within the capacity that it equals.
const roundingSlack = 1 + 1e-9

// Fits reports whether r is within a capacity.
func (r Resources) Fits(capacity Resources) bool {
	return r.Cores <= capacity.Cores*roundingSlack && r.Memory <= capacity.Memory*roundingSlack
}

// Plus is what r and other hold together.
func (r Resources) Plus(other Resources) Resources {
	return Resources{Cores: r.Cores + other.Cores, Memory: r.Memory + other.Memory}
}

// Minus is what is left of r without other.
func (r Resources) Minus(other Resources) Resources {
	return Resources{Cores: r.Cores - other.Cores, Memory: r.Memory - other.Memory}
}
