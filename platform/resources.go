package platform

// Resources are the cores and memory that a site offers, and what a task holds of those while it runs. Anything
// else, such as GPUs, is a Supply.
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

// Within is Fits with no allowance for rounding. It is for amounts that are stated, not added up.
func (r Resources) Within(capacity Resources) bool {
	return r.Cores <= capacity.Cores && r.Memory <= capacity.Memory
}

// Times is what n tasks hold if each holds r.
func (r Resources) Times(n float64) Resources {
	return Resources{Cores: n * r.Cores, Memory: n * r.Memory}
}

// Max is the larger amount of each resource.
func (r Resources) Max(other Resources) Resources {
	return Resources{Cores: max(r.Cores, other.Cores), Memory: max(r.Memory, other.Memory)}
}

// Amounts lists the amount of each resource, cores first, for code that treats them all alike.
func (r Resources) Amounts() [2]float64 { return [...]float64{r.Cores, r.Memory} }
