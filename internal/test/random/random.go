// Package random makes small problems that mix every feature of the model, for property tests.
package random

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick(values ...float64) float64 { return values[d.IntN(len(values))] }

// amount is often 0 or a round number, so that ties happen.
func (d dice) amount(most float64) float64 {
	return d.pick(0, most/10, most/2, d.Float64()*most, d.Float64()*most, d.Float64()*most)
}

// Problem returns a workflow of up to maxTasks tasks and a platform on which every task fits.
func Problem(seed uint64, maxTasks int) (*workflow.Workflow, *platform.Platform) {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	p := d.platform()
	return d.workflow(p, 1+d.IntN(maxTasks)), p
}

func (d dice) site(name string, kind platform.Kind) platform.Site {
	s := platform.NewSite(name, kind)
	s.Up, s.Down = d.pick(5e6, 2e7, 1e8, platform.Unlimited), d.pick(1e7, 2e7, 1e8, platform.Unlimited)
	s.Latency = d.amount(0.1)
	if d.oneIn(4) {
		s.Zone = "elsewhere"
	}
	if kind != platform.Function {
		s.Price.PerGBOut = d.amount(0.1)
	}
	if kind == platform.Store {
		return s
	}
	s.Speed, s.Startup = d.pick(0.5, 1, 1.7, 3), d.amount(0.5)
	if kind == platform.Function {
		s.Cores, s.Memory = d.pick(0.3, 1, 2), d.pick(1e9, 4e9)
		s.Concurrency, s.Timeout = int(d.pick(1, 2, 5, 1000)), d.pick(15, 60, platform.Unlimited)
		s.ColdStart, s.KeepWarm = d.amount(3), d.pick(0, 2, 300)
		s.Price.PerCall, s.Price.PerGBSecond = d.amount(1e-5), d.amount(3e-5)
		return s
	}
	s.Cores, s.Memory = d.pick(1, 2, 3, 8), d.pick(2e9, 4e9, platform.Unlimited)
	if d.oneIn(3) {
		s.Tiers = []float64{s.Cores, 0.5, 1}[d.IntN(2):]
	}
	if kind == platform.Device {
		idle := d.amount(10)
		s.Power = platform.Power{Idle: idle, Busy: idle + d.amount(40), Transfer: idle + d.amount(8)}
	} else {
		s.Boot, s.Direct = d.pick(0, 0, 7), d.oneIn(2)
		s.Price.PerHour, s.Price.PerCoreHour = d.amount(0.5), d.pick(0, 0, 0.05)
	}
	return s
}

// platform's first site can run any task, and every site can exchange any file with it.
func (d dice) platform() *platform.Platform {
	p := &platform.Platform{Network: platform.Shared, Accounting: platform.Wall}
	if d.oneIn(3) {
		p.Network = platform.Ideal
	}
	if d.oneIn(3) {
		p.Accounting = platform.PerTask
	}
	hasDevice := !d.oneIn(5)
	if hasDevice {
		p.Sites = append(p.Sites, d.site("laptop", platform.Device))
	}
	for i := range d.IntN(3) + 1 {
		vm := d.site(fmt.Sprintf("vm%d", i), platform.VM)
		vm.Direct = vm.Direct || !hasDevice
		p.Sites = append(p.Sites, vm)
	}
	if hasDevice && d.oneIn(6) {
		p.Sites[0].Cores, p.Sites[0].Tiers = 0, nil
		p.Sites[0], p.Sites[1] = p.Sites[1], p.Sites[0]
	}
	if !d.oneIn(3) {
		p.Sites = append(p.Sites, d.site("bucket", platform.Store))
	}
	for i, a := range p.Sites {
		for _, b := range p.Sites[:i] {
			if d.oneIn(6) {
				link := platform.Link{Between: [2]string{a.Name, b.Name}, Bandwidth: d.pick(1e6, 3e7, 5e8)}
				if d.oneIn(2) {
					link.Latency = new(d.amount(0.2))
				}
				p.Links = append(p.Links, link)
			}
		}
	}
	if p.Only(platform.Store) != nil {
		for i := range d.IntN(3) {
			p.Sites = append(p.Sites, d.site(fmt.Sprintf("fn%d", i), platform.Function))
		}
	}
	return p
}

func (d dice) workflow(p *platform.Platform, tasks int) *workflow.Workflow {
	w := &workflow.Workflow{}
	anySite := func() platform.Site { return p.Sites[d.IntN(len(p.Sites))] }
	newFile := func() *workflow.File {
		w.Files = append(w.Files, workflow.File{Name: fmt.Sprintf("f%d", len(w.Files)), Size: new(d.amount(6e7))})
		return &w.Files[len(w.Files)-1]
	}
	for range d.IntN(5) {
		if f, s := newFile(), anySite(); d.oneIn(3) && s.Kind != platform.Function {
			f.At = slices.Compact([]string{s.Name, p.Sites[0].Name}[:1+d.IntN(2)])
		}
	}
	bag := d.oneIn(6)
	for i := range tasks {
		t := workflow.Task{
			ID: fmt.Sprintf("t%d", i), Kind: fmt.Sprintf("k%d", i*3/tasks), Runtime: new(d.amount(30)),
			Cores: d.pick(1, 1, 1, 0.5, 2, 4), Memory: d.amount(2e9), Private: d.oneIn(15),
		}
		if d.oneIn(6) {
			t.RuntimeOn = []workflow.SiteRuntime{{Site: anySite().Name, Seconds: d.amount(30)}}
			if d.oneIn(2) {
				t.Runtime = nil
			}
		}
		if d.oneIn(8) {
			t.Where = []string{p.Sites[0].Name, string(anySite().Kind)}[:1+d.IntN(2)]
		}
		if bag && d.oneIn(2) {
			t.Inputs = []string{newFile().Name}
		}
		for n := d.IntN(4); n > 0 && len(w.Files) > 0 && !bag; n-- {
			t.Inputs = append(t.Inputs, w.Files[d.IntN(len(w.Files))].Name)
		}
		for range d.IntN(4) {
			t.Outputs = append(t.Outputs, newFile().Name)
		}
		if i > 0 && d.oneIn(5) && !bag {
			t.After = []string{w.Tasks[d.IntN(i)].ID}
		}
		if i > 0 && d.oneIn(8) {
			t.SameSiteAs = w.Tasks[d.IntN(i)].ID
		}
		w.Tasks = append(w.Tasks, t)
	}
	if d.oneIn(4) {
		w.Results = []string{}
		for _, f := range w.Files {
			if d.oneIn(3) {
				w.Results = append(w.Results, f.Name)
			}
		}
	}
	return w
}
