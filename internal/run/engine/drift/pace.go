package drift

// Pace compares how long tasks took with how long they were planned to take, through all plans.
type Pace struct {
	planned, actual float64
	tasks           int
}

// Add counts a task's planned and actual seconds.
func (p *Pace) Add(planned, actual float64) {
	p.planned += planned
	p.actual += actual
	p.tasks++
}

// Factor is actual over planned time. It counts one more task that ran to plan, so that the first
// few do not swing it.
func (p *Pace) Factor() float64 {
	if p.planned <= 0 {
		return 1
	}
	typical := p.planned / float64(p.tasks)
	return (p.actual + typical) / (p.planned + typical)
}
