// Package random makes small problems that mix every feature of the model, for property tests.
package random

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// generator draws the parts of a problem. Tests rely on what each seed gives, so the order of draws must stay.
type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) pick(values ...float64) float64 { return values[g.IntN(len(values))] }

// amount is often 0 or a round number, so that ties happen.
func (g generator) amount(most float64) float64 {
	return g.pick(0, most/10, most/2, g.Float64()*most, g.Float64()*most, g.Float64()*most)
}

// Problem returns a workflow of up to maxTasks tasks and a platform on which every task fits.
func Problem(seed uint64, maxTasks int) (*workflow.Workflow, *platform.Platform) {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	p := g.platform()
	return g.workflow(p, 1+g.IntN(maxTasks)), p
}

func (g generator) site(name string, kind platform.Kind) platform.Site {
	s := platform.NewSite(name, kind)
	s.Up = g.pick(5e6, 2e7, 1e8, platform.Unlimited)
	s.Down = g.pick(1e7, 2e7, 1e8, platform.Unlimited)
	s.Latency = g.amount(0.1)
	if g.oneIn(4) {
		s.Zone = "elsewhere"
	}
	if kind != platform.Function {
		s.Price.PerGBOut = g.amount(0.1)
	}
	if kind == platform.Store {
		return s
	}
	s.Speed = g.pick(0.5, 1, 1.7, 3)
	s.Startup = g.amount(0.5)
	if kind == platform.Function {
		s.Cores = g.pick(0.3, 1, 2)
		s.Memory = g.pick(1e9, 4e9)
		s.Concurrency = int(g.pick(1, 2, 5, 1000))
		s.Timeout = g.pick(15, 60, platform.Unlimited)
		s.ColdStart = g.amount(3)
		s.KeepWarm = g.pick(0, 2, 300)
		s.Price.PerCall = g.amount(1e-5)
		s.Price.PerGBSecond = g.amount(3e-5)
		return s
	}
	s.Cores = g.pick(1, 2, 3, 8)
	s.Memory = g.pick(2e9, 4e9, platform.Unlimited)
	if g.oneIn(3) {
		s.Tiers = []float64{s.Cores, 0.5, 1}[g.IntN(2):]
	}
	if kind == platform.Device {
		idle := g.amount(10)
		s.Power = platform.Power{Idle: idle, Busy: idle + g.amount(40), Transfer: idle + g.amount(8)}
	} else {
		s.Boot = g.pick(0, 0, 7)
		s.Direct = g.oneIn(2)
		s.Price.PerHour = g.amount(0.5)
		s.Price.PerCoreHour = g.pick(0, 0, 0.05)
	}
	return s
}

// platform's first site can run any task, and every site can exchange any file with it.
func (g generator) platform() *platform.Platform {
	p := &platform.Platform{Network: platform.Shared, Accounting: platform.Wall}
	if g.oneIn(3) {
		p.Network = platform.Ideal
	}
	if g.oneIn(3) {
		p.Accounting = platform.PerTask
	}
	hasDevice := !g.oneIn(5)
	if hasDevice {
		p.Sites = append(p.Sites, g.site("laptop", platform.Device))
	}
	for i := range g.IntN(3) + 1 {
		vm := g.site(fmt.Sprintf("vm%d", i), platform.VM)
		vm.Direct = vm.Direct || !hasDevice
		p.Sites = append(p.Sites, vm)
	}
	if hasDevice && g.oneIn(6) {
		p.Sites[0].Cores = 0
		p.Sites[0].Tiers = nil
		p.Sites[0], p.Sites[1] = p.Sites[1], p.Sites[0]
	}
	if !g.oneIn(3) {
		p.Sites = append(p.Sites, g.site("bucket", platform.Store))
	}
	for i, a := range p.Sites {
		for _, b := range p.Sites[:i] {
			if g.oneIn(6) {
				link := platform.Link{Between: [2]string{a.Name, b.Name}, Bandwidth: g.pick(1e6, 3e7, 5e8)}
				if g.oneIn(2) {
					link.Latency = new(g.amount(0.2))
				}
				p.Links = append(p.Links, link)
			}
		}
	}
	if p.Only(platform.Store) != nil {
		for i := range g.IntN(3) {
			p.Sites = append(p.Sites, g.site(fmt.Sprintf("fn%d", i), platform.Function))
		}
	}
	return p
}

func (g generator) workflow(p *platform.Platform, tasks int) *workflow.Workflow {
	w := &workflow.Workflow{}
	anySite := func() platform.Site { return p.Sites[g.IntN(len(p.Sites))] }
	newFile := func() *workflow.File {
		w.Files = append(w.Files, workflow.File{Name: fmt.Sprintf("f%d", len(w.Files)), Size: new(g.amount(6e7))})
		return &w.Files[len(w.Files)-1]
	}
	for range g.IntN(5) {
		f := newFile()
		s := anySite()
		if g.oneIn(3) && s.KeepsFiles() {
			f.At = slices.Compact([]string{s.Name, p.Sites[0].Name}[:1+g.IntN(2)])
		}
	}
	bag := g.oneIn(6)
	for i := range tasks {
		t := workflow.Task{
			ID: fmt.Sprintf("t%d", i), Kind: fmt.Sprintf("k%d", i*3/tasks), Runtime: new(g.amount(30)),
			Cores: g.pick(1, 1, 1, 0.5, 2, 4), Memory: g.amount(2e9), Private: g.oneIn(15),
		}
		if g.oneIn(6) {
			t.RuntimeOn = []workflow.SiteRuntime{{Site: anySite().Name, Seconds: g.amount(30)}}
			if g.oneIn(2) {
				t.Runtime = nil
			}
		}
		if g.oneIn(8) {
			t.Where = []string{p.Sites[0].Name, string(anySite().Kind)}[:1+g.IntN(2)]
		}
		if bag && g.oneIn(2) {
			t.Inputs = []string{newFile().Name}
		}
		for n := g.IntN(4); n > 0 && len(w.Files) > 0 && !bag; n-- {
			t.Inputs = append(t.Inputs, w.Files[g.IntN(len(w.Files))].Name)
		}
		for range g.IntN(4) {
			t.Outputs = append(t.Outputs, newFile().Name)
		}
		if i > 0 && g.oneIn(5) && !bag {
			t.After = []string{w.Tasks[g.IntN(i)].ID}
		}
		if i > 0 && g.oneIn(8) {
			t.SameSiteAs = w.Tasks[g.IntN(i)].ID
		}
		w.Tasks = append(w.Tasks, t)
	}
	if g.oneIn(4) {
		w.Results = []string{}
		for _, f := range w.Files {
			if g.oneIn(3) {
				w.Results = append(w.Results, f.Name)
			}
		}
	}
	return w
}
