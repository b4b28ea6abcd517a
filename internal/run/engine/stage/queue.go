package stage

// queue decides when the steps that compete for one thing may start. While none of its steps is
// active, it must give out the first unfinished one as soon as that is ready.
type queue interface {
	// expect announces each step before the run, in order of rank.
	expect(*Step)
	// push adds a step that waits for nothing more.
	push(*Step)
	// next removes and returns a step that may start now, or returns nil.
	next(moment) *Step
	// release frees what a step held.
	release(*Step)
}

// Tick is the seconds between two calls of Dispatcher.Ready, at most. Some turns come by time alone.
const Tick = 0.1

// moment is the present by two clocks, in seconds.
type moment struct {
	now float64
	// reached is how far into the plan the run should be: now, or later when it is ahead.
	reached float64
	// straysRun means that jobs are being cancelled. Nothing says any more which named resources those hold.
	straysRun bool
}

// pool starts ready steps by rank, up to a fixed number at once.
type pool struct {
	width, busy int
	ready       stepHeap
}

func (p *pool) expect(*Step)  {}
func (p *pool) push(s *Step)  { p.ready.add(s) }
func (p *pool) release(*Step) { p.busy-- }

func (p *pool) next(moment) *Step {
	if len(p.ready) == 0 || p.busy == p.width {
		return nil
	}
	p.busy++
	return p.ready.take()
}
