package gnn

import (
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
)

// The numbers of features. The general variant's begin with the paper's.
const (
	paperTask, generalTask   = 6, 22
	paperState, generalState = 5, 13
	// The paper's variant has an output for the device, each VM and each function.
	vmSlots, functionSlots = 10, 5
	slots                  = 1 + vmSlots + functionSlots
)

// Features are what a variant sees of a problem before any task is placed. They never change.
type Features struct {
	*model.Problem
	*graphStats
	fluid *fluidModel
	// remainders is nil in the paper's variant.
	remainders remainders
	graph      *nn.Graph
	order      []int32
	tasks      matrix
	state      []float32
	// slot is each site's output in the paper's variant.
	slot []int
	// previous is, for a machine of a pool, the like one before it, and otherwise None.
	previous []int32
}

// squash brings any ratio between -1 and 1, and keeps small ones as they are.
func squash(x float64) float32 {
	if !(math.Abs(x) < 1e30) {
		return flag(x > 0) - flag(x < 0)
	}
	return float32(x / (1 + math.Abs(x)))
}

func flag(on bool) float32 {
	if on {
		return 1
	}
	return 0
}

// NewFeatures fails only where the paper's variant has too few outputs for the platform.
func NewFeatures(p *model.Problem, v Variant) (*Features, error) {
	s := &Features{
		Problem:    p,
		graphStats: newGraphStats(p),
		graph:      nn.NewGraph(p.Tasks(), p.Graph.Parents, p.Graph.Children),
		slot:       make([]int, len(p.Sites)),
	}
	s.fluid = newFluidModel(p, s.graphStats)
	s.order = list.ByRank(p, list.UpwardRanks(p))
	if v == General {
		s.remainders = newRemainders(p, s.graphStats)
	}
	s.previous = previousInPool(p)
	vms, functions := 0, 0
	for i, site := range p.Sites {
		if site.BillsByTime() {
			vms++
			s.slot[i] = vms
		} else if site.CallBased {
			functions++
			s.slot[i] = vmSlots + functions
		}
	}
	if v == Paper && (vms > vmSlots || functions > functionSlots) {
		const format = "a model of the paper's variant knows up to %d VMs and %d functions, " +
			"and this platform has %d and %d; use a general model"
		return nil, fmt.Errorf(format, vmSlots, functionSlots, vms, functions)
	}
	w := p.Goal.Weights
	o := s.fluid
	var link byteCost // the most costly path from the device
	for site := range int32(len(p.Sites)) {
		t := byteCostOf(p, p.Device, site)
		link = byteCost{max(link.seconds, t.seconds), max(link.spending, t.spending)}
	}
	s.state = []float32{
		float32(math.Log(float64(p.Tasks())) / 7), squash(float64(vms) / 3),
		float32(w.Time), float32(w.Energy), float32(w.Cost),

		flag(p.Shared), flag(p.PerTask), flag(functions > 0),
		squash(2 * o.secondRate * o.length / o.objective), squash(2 * s.path / o.length),
		squash(s.made * link.seconds / o.length), squash(s.supplied * link.seconds / o.length),
		squash(s.made * link.spending / o.objective),
	}[:v.pick(paperState, generalState)]
	s.describeTasks(v, link)
	return s, nil
}

func (s *Features) describeTasks(v Variant, link byteCost) {
	o := s.fluid
	n := float64(s.Tasks())
	s.tasks.Resize(s.Tasks(), v.pick(paperTask, generalTask))
	workLeft := o.work
	for _, task := range s.order {
		t := s.Task(task)
		parents := len(s.Graph.Parents(task))
		quick := s.quick[task]
		level := s.levels[s.depth[task]]
		in := s.in[task] * link.seconds
		out := s.out[task] * link.seconds
		writesResult := slices.ContainsFunc(s.Writes.At(task), func(b int32) bool { return s.Bundles[b].Result })
		copy(s.tasks.Row(int(task)), []float32{
			flag(parents == 0), flag(parents == 1 || parents == 2), flag(parents > 2),
			float32(s.depth[task]) / float32(len(s.levels)), flag(len(t.Where) > 0), s.state[0],

			squash(s.base[task] * n / o.work), squash(5 * quick / o.length), squash(in / quick), squash(out / quick),
			squash(10 * in / o.length), squash(10 * out / o.length),
			float32(s.head[task] / s.path), float32(s.tail[task] / s.path),
			squash(4 * (s.path - s.head[task] - quick - s.tail[task]) / o.length),
			squash(float64(parents) / 4), squash(float64(len(s.Graph.Children(task))) / 4),
			squash(level.work / level.longest * o.best.speed / o.best.capacity),
			float32(level.work / o.work), float32(workLeft / o.work),
			flag(writesResult), flag(s.Group[task] != model.None),
		})
		workLeft -= s.workOf(task)
	}
}

func previousInPool(p *model.Problem) []int32 {
	previous := slices.Repeat([]int32{model.None}, len(p.Sites))
	for _, set := range p.LikeSets() {
		for i, site := range set[1:] {
			if p.Sites[site].Pool != "" {
				previous[site] = set[i]
			}
		}
	}
	return previous
}

// workOf is a task's core-seconds at speed 1.
func (s *Features) workOf(task int32) float64 { return s.base[task] * s.Task(task).MaxCores() }

// Order is the one in which tasks are placed.
func (s *Features) Order() []int32 { return s.order }
