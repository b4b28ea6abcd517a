package units

import "fmt"

// A MemoryColumn looks through amounts of memory for one whose unit was left out by mistake. Slurm reads a
// bare 4000 as megabytes, and here it is bytes.
type MemoryColumn struct {
	hasUnit bool
	// bare is the first number with no unit that is too small to be meant as bytes.
	bare string
}

// Add takes the next cell. It returns a warning once: when the column first holds both a small bare number
// and an amount with a unit.
func (c *MemoryColumn) Add(cell string) (warning string) {
	const leastLikely = 1e6
	if c.isMixed() {
		return ""
	}
	n, unit, err := split(cell, "")
	switch {
	case err != nil:
	case unit != "":
		c.hasUnit = true
	case c.bare == "" && n > 0 && n < leastLikely:
		c.bare = cell
	}
	if !c.isMixed() {
		return ""
	}
	return fmt.Sprintf("%q has no unit and counts as bytes, although other values have one; "+
		"write %sM or %sG if you mean that", c.bare, c.bare, c.bare)
}

func (c *MemoryColumn) isMixed() bool { return c.hasUnit && c.bare != "" }
