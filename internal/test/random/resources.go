package random

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// AddResources gives a problem GPUs and scratch space on some sites, and licences that all sites share. The first
// site can still run every task.
func AddResources(seed uint64, w *workflow.Workflow, p *platform.Platform) {
	g := generator{rand.New(rand.NewPCG(seed, 4))}
	for i := range p.Sites {
		if s := &p.Sites[i]; i == 0 || s.RunsTasks() && !g.oneIn(3) {
			s.Resources = []platform.Supply{
				{Name: platform.GPU, Amount: g.pick(1, 1, 2, 3)},
				{Name: "scratch", Amount: g.pick(0, 0.3, 1, 100)},
			}
		}
	}
	p.Resources = []platform.Supply{{Name: "licence", Amount: g.pick(1, 2, 2.5, 4)}}

	// For each resource, all the tasks may ask for it or only some, and for equal amounts or not.
	for _, offered := range []platform.Supply{p.Sites[0].Resources[0], p.Resources[0], p.Sites[0].Resources[1]} {
		odds := g.pick(0, 0.4, 0.8, 1)
		varies := g.oneIn(2)
		for i := range w.Tasks {
			asked := workflow.Resource{Name: offered.Name, Amount: min(1, offered.Amount)}
			if varies && offered.Name == platform.GPU {
				asked.Amount = g.pick(1, offered.Amount)
			} else if varies {
				asked.Amount = offered.Amount * g.pick(1.0/3, 0.5, 1, g.Float64())
			}
			asks := g.Float64() < odds
			if asks && asked.Amount > 0 {
				w.Tasks[i].Resources = append(w.Tasks[i].Resources, asked)
			}
		}
	}
}
