package model

// Checkpoint is the state of an evaluator after some first tasks of an order.
type Checkpoint struct {
	steps     []step
	instances []instance
	// counts holds the length of each timeline, then each pool's length and instances started.
	counts []int32
	uses   []Use
	totals totals
	moves  int
}

// Mark saves the state into c, reusing its buffers.
func (e *Evaluator) Mark(c *Checkpoint) {
	c.steps = c.steps[:0]
	c.instances = c.instances[:0]
	c.counts = c.counts[:0]
	for i := range e.timelines {
		c.steps = append(c.steps, e.timelines[i].steps...)
		c.counts = append(c.counts, int32(len(e.timelines[i].steps)))
	}
	for _, p := range e.pools {
		c.instances = append(c.instances, p.instances...)
		c.counts = append(c.counts, int32(len(p.instances)), p.started)
	}
	c.uses = append(c.uses[:0], e.uses...)
	c.totals = e.totals
	c.moves = len(e.moves)
}

// Rewind takes back every task placed since c was marked. The tasks placed before must not have
// been taken back in between.
func (e *Evaluator) Rewind(c *Checkpoint) {
	steps := c.steps
	instances := c.instances
	counts := c.counts
	for i := range e.timelines {
		l := &e.timelines[i]
		n := counts[i]
		l.steps = append(l.steps[:0], steps[:n]...)
		steps = steps[n:]
	}
	counts = counts[len(e.timelines):]
	for i := range e.pools {
		p := &e.pools[i]
		n := counts[2*i]
		p.instances = append(p.instances[:0], instances[:n]...)
		instances = instances[n:]
		p.started = counts[2*i+1]
	}
	copy(e.uses, c.uses)
	e.totals = c.totals
	e.dropMoves(c.moves)
}
