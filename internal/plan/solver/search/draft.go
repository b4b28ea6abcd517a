package search

import "github.com/tierwise/tierwise/internal/plan/model"

// What a move has done to a task.
const (
	untouched uint8 = iota
	// fixed tasks have been given an option.
	fixed
	// loose tasks are given one greedily when their turn comes.
	loose
)

// draft is the edit that a move has made to a chain's solution, and what undoes it.
type draft struct {
	state []uint8
	edits []edit
	// first is the first position that is affected, or the number of tasks.
	first int
	// weight is the mean time of the edited tasks, summed.
	weight float64
	// oldOrder holds the order as it was between orderFrom and orderTo.
	oldOrder           []int32
	orderFrom, orderTo int

	// Loose tasks choose by these criteria. They never take the banned site, and pay no rent on the opened one.
	criteria       criteria
	banned, opened int32
	// carried and queue are scratch space.
	carried []bool
	queue   []int32
}

type edit struct {
	task, option int32
	route        model.Route
}

func (c *chain) touch(task int32, state uint8) {
	d := &c.draft
	if d.state[task] == untouched {
		d.edits = append(d.edits, edit{task, c.now.Choice[task], c.now.Route[task]})
		d.first = min(d.first, int(c.position[task]))
		d.weight += c.mean[task]
	}
	d.state[task] = state
}

// assign gives a task an option, and brings the tasks paired with it along.
func (c *chain) assign(task, option int32) {
	if option == c.now.Choice[task] {
		return
	}
	if site, group := c.Options[option].Site, c.Group[task]; group != model.None && site != c.site(task) {
		for _, partner := range c.Groups.At(group) {
			c.touch(partner, fixed)
			c.now.Choice[partner] = c.OptionAt(partner, site)
		}
	}
	c.touch(task, fixed)
	c.now.Choice[task] = option
}

// send moves a task to a site if it can run there.
func (c *chain) send(task, site int32) {
	if option := c.OptionAt(task, site); option != model.None && site != c.site(task) {
		c.assign(task, option)
	}
}

// loosen leaves a task's option to be chosen during evaluation, unless it has a pair to keep to.
func (c *chain) loosen(task int32) {
	if c.Group[task] == model.None && c.draft.state[task] == untouched {
		c.touch(task, loose)
	}
}

// reorder announces a change to the order between two positions. Call reposition after it.
func (c *chain) reorder(from, to int) {
	d := &c.draft
	if d.orderTo == 0 {
		d.orderFrom, d.orderTo = from, from
	}
	if from < d.orderFrom {
		copy(d.oldOrder[from:d.orderFrom], c.now.Order[from:])
	}
	if to > d.orderTo {
		copy(d.oldOrder[d.orderTo:to], c.now.Order[d.orderTo:])
	}
	d.orderFrom = min(from, d.orderFrom)
	d.orderTo = max(to, d.orderTo)
	d.first = min(d.first, from)
	c.e.Work += int64(to-from) / 2
}

// shift moves a task to another position. Going earlier it carries its ancestors in between along,
// and going later its descendants, so that parents stay first.
func (c *chain) shift(task int32, to int) {
	order := c.now.Order
	from := int(c.position[task])
	d := &c.draft
	to = max(0, min(to, len(order)-1))
	if to == from {
		return
	}
	low := min(from, to)
	high := max(from, to)
	c.reorder(low, high+1)
	direction, related := 1, c.Graph.Children
	if to < from {
		direction, related = -1, c.Graph.Parents
	}
	d.carried[task] = true
	d.queue = d.queue[:0]
	free := from
	for i := from; i != to+direction; i += direction {
		other := order[i]
		if !d.carried[other] {
			order[free] = other
			free += direction
			continue
		}
		d.queue = append(d.queue, other)
		for _, next := range related(other) {
			if at := int(c.position[next]); at >= low && at <= high {
				d.carried[next] = true
			}
		}
	}
	for _, other := range d.queue {
		order[free] = other
		free += direction
		d.carried[other] = false
	}
	c.reposition(low, high+1)
}

// commit keeps the edit and starts a new one.
func (c *chain) commit() {
	d := &c.draft
	for _, e := range d.edits {
		d.state[e.task] = untouched
	}
	d.edits = d.edits[:0]
	d.first = c.Tasks()
	d.weight = 0
	d.orderTo = 0
	d.banned, d.opened = model.None, model.None
}

// revert undoes the edit.
func (c *chain) revert() {
	d := &c.draft
	for _, e := range d.edits {
		c.now.Choice[e.task] = e.option
		c.now.Route[e.task] = e.route
	}
	if d.orderTo > 0 {
		copy(c.now.Order[d.orderFrom:d.orderTo], d.oldOrder[d.orderFrom:])
		c.reposition(d.orderFrom, d.orderTo)
	}
	c.commit()
}
