package search

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

// usualUrgency is a little above 1, so that a task with a resource gets its cores before those around it.
const usualUrgency = 1.1

// queues treats the cores of all sites as one queue, and each named resource that could run out as another.
type queues struct {
	names []string
	// forCores is the seconds by which each task delays the queue for cores, and turns those for its resources.
	forCores []float64
	turns    [][]turn
}

type turn struct {
	name    int
	seconds float64
}

// newQueues returns nil for a problem with no supplies.
func newQueues(p *model.Problem) *queues {
	if p.Supplies == nil {
		return nil
	}
	q := &queues{forCores: make([]float64, p.Tasks()), turns: make([][]turn, p.Tasks())}
	for _, supply := range p.Supplies {
		if !slices.Contains(q.names, supply.Name) {
			q.names = append(q.names, supply.Name)
		}
	}
	for task := range int32(p.Tasks()) {
		q.forCores[task] = secondsApart(p, task, "", 0)
		for _, r := range p.Task(task).Resources {
			if name := slices.Index(q.names, r.Name); name >= 0 && r.Amount > 0 {
				q.turns[task] = append(q.turns[task], turn{name, secondsApart(p, task, r.Name, r.Amount)})
			}
		}
	}
	return q
}

// secondsApart is how often a task like this one would end, if all its sites ran nothing else. An amount above 0
// limits them to what a resource allows.
func secondsApart(p *model.Problem, task int32, name string, amount float64) float64 {
	rate := 0.0
	shortest := math.Inf(1)
	for option, end := p.OptionRange(task); option < end; option++ {
		o := &p.Options[option]
		if option != p.OptionAt(task, o.Site) {
			continue
		}
		site := &p.Sites[o.Site]
		atOnce := site.Cores / o.Share
		if site.CallBased {
			atOnce = float64(site.Concurrency)
		} else if amount > 0 && site.Offers(name) > 0 {
			atOnce = min(atOnce, site.Offers(name)/amount)
		}
		rate += atOnce / o.Seconds
		shortest = min(shortest, o.Seconds)
	}
	if shared := p.Platform.Offers(name); shared > 0 {
		return max(1/rate, shortest*amount/shared)
	}
	return 1 / rate
}

// reorder ranks each task by the longer of its path to the end and the work that follows it in its queues. So the
// tasks that need a scarce resource, and those that feed them, come early enough to keep it busy, and the others
// are spread between them. urgency scales the queues for resources against that for cores.
func (q *queues) reorder(p *model.Problem, order []int32, lengths []float64, urgency float64) []int32 {
	ranks := make([]float64, len(order))
	behind := make([]float64, len(q.names))
	behindForCores := 0.0
	for _, task := range slices.Backward(order) {
		behindForCores += q.forCores[task]
		rank := max(ranks[task]+lengths[task], behindForCores)
		for _, t := range q.turns[task] {
			behind[t.name] += urgency * t.seconds
			rank = max(rank, behind[t.name]+lengths[task])
		}
		ranks[task] = rank
		for _, parent := range p.Graph.Parents(task) {
			ranks[parent] = max(ranks[parent], rank)
		}
	}
	return list.ByRank(p, ranks)
}
