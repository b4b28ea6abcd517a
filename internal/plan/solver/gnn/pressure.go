package gnn

import "github.com/tierwise/tierwise/internal/plan/model"

// backlog gives, for each supply, the seconds for which the tasks that need it would keep it full.
func backlog(p *model.Problem) []float64 {
	seconds := make([]float64, len(p.Supplies))
	for task := range int32(p.Tasks()) {
		addBacklog(seconds, p, task, 1)
	}
	return seconds
}

// addBacklog adds a task to the backlog, or with a sign of -1 takes it out. The task is shared among its options by
// how many like it they could end in a second.
func addBacklog(seconds []float64, p *model.Problem, task int32, sign float64) {
	if len(p.Supplies) == 0 || len(p.Task(task).Resources) == 0 {
		return
	}
	options := p.OptionsOf(task)
	rate := 0.0
	for i := range options {
		rate += lanesOf(p, task, &options[i]) / (options[i].Seconds + tiny)
	}
	for i := range options {
		lanes := lanesOf(p, task, &options[i])
		for supply, amount := range p.Holdings(task, options[i].Site) {
			seconds[supply] += sign * lanes / rate * amount / p.Supplies[supply].Capacity
		}
	}
}

// pressure is the longest backlog of the supplies that a task would hold on a site, and of all that tasks there
// could draw on. A task that holds none may still take the cores that their holders need.
func (v *progress) pressure(task, site int32) (held, wanted float64) {
	for supply := range v.Holdings(task, site) {
		held = max(held, v.backlog[supply], tiny)
	}
	for supply, seconds := range v.backlog {
		if at := v.Supplies[supply].Site; at == site || at == model.None {
			wanted = max(wanted, seconds)
		}
	}
	return held, wanted
}
