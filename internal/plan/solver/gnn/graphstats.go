package gnn

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

// graphStats is what the features need to know of a graph.
type graphStats struct {
	// By task: base is its runtime at speed 1 and quick that of its fastest option; head and tail are
	// the longest paths of those before its start and after its end.
	base, quick, head, tail []float64
	depth                   []int32
	// in and out are the bytes that a task reads and writes.
	in, out []float64
	levels  []levelStats
	// path is the longest one; supplied and made are bytes.
	path, supplied, made float64
	// results are the bytes that must end on each site.
	results []float64
	// target is where each task's outputs are bound: the site of its last result, or else the device.
	target []int32
}

// levelStats sums up the tasks of one depth.
type levelStats struct {
	tasks         int
	longest, work float64
}

// delivering is what it would take to deliver all the results from one site.
func (g *graphStats) delivering(p *model.Problem, from int32) (total byteCost) {
	for to, bytes := range g.results {
		if bytes > 0 {
			t := byteCostOf(p, from, int32(to))
			total = byteCost{total.seconds + bytes*t.seconds, total.spending + bytes*t.spending}
		}
	}
	return total
}

func newGraphStats(p *model.Problem) *graphStats {
	n := p.Tasks()
	g := &graphStats{
		results: make([]float64, len(p.Sites)), target: slices.Repeat([]int32{p.Device}, n),
		base: make([]float64, n), quick: make([]float64, n), head: make([]float64, n), depth: make([]int32, n),
		in: make([]float64, n), out: make([]float64, n),
	}
	for _, task := range p.Graph.Order {
		g.base[task] = p.Task(task).BaseRuntime() + 1e-6
		g.quick[task] = p.OptionsOf(task)[0].Seconds
		for _, o := range p.OptionsOf(task) {
			g.quick[task] = min(g.quick[task], o.Seconds)
		}
		g.quick[task] += tiny
		for _, parent := range p.Graph.Parents(task) {
			g.head[task] = max(g.head[task], g.head[parent]+g.quick[parent])
			g.depth[task] = max(g.depth[task], g.depth[parent]+1)
		}
		if int(g.depth[task]) == len(g.levels) {
			g.levels = append(g.levels, levelStats{})
		}
		level := &g.levels[g.depth[task]]
		level.tasks++
		level.longest = max(level.longest, g.base[task])
		level.work += g.base[task] * p.Task(task).MaxCores()
		g.path = max(g.path, g.head[task]+g.quick[task])
		for _, bundle := range p.Reads.At(task) {
			g.in[task] += p.Bundles[bundle].Bytes
		}
	}
	g.tail = list.Tails(p, g.quick)
	for _, b := range p.Bundles {
		if b.Producer == model.None {
			g.supplied += b.Bytes
			continue
		}
		g.out[b.Producer] += b.Bytes
		g.made += b.Bytes
		if b.Result {
			g.results[b.Target] += b.Bytes
			g.target[b.Producer] = b.Target
		}
	}
	return g
}
