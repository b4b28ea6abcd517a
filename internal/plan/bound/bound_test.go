package bound_test

import (
	"math"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/bound"
	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
	"github.com/tierwise/tierwise/internal/plan/solver/search"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

var noCaps = schedule.Limits{}.Caps()

// Small problems are where the bound is tight and the search finds the best, so a floor that is too
// high has nowhere to hide.
func TestBoundIsNeverAboveAPlan(t *testing.T) {
	tight := 0
	const problems = 900
	for seed := range uint64(problems) {
		p := random.Compiled(t, seed, []int{3, 6, 14}[seed%3])
		best := model.NewEvaluator(p).Evaluate(search.Solve(t.Context(), p, search.Options{Seed: seed, Effort: 0.05}))
		prover := bound.New(p)
		lower := func(rates, caps schedule.Figures) float64 {
			floor := prover.Lower(effort.New(t.Context(), 400_000), rates, caps)
			if reached := rates.Dot(best.Figures); !(floor <= reached*(1+1e-7)+1e-15) {
				t.Fatalf("seed %d, rates %+v, caps %+v: the bound is %g and a plan reaches %g",
					seed, rates, caps, floor, reached)
			}
			return floor
		}
		if lower(p.Rates, noCaps) >= 0.99*best.Objective {
			tight++
		}
		// The plan keeps to caps set at its own figures, so it bounds each of those problems too.
		for _, rates := range []schedule.Figures{p.Rates, {Time: 1}, {Energy: 1}, {Cost: 1}} {
			lower(rates, best.Figures)
		}
		prover = bound.NewCoarse(p)
		lower(p.Rates, noCaps)
	}
	if tight < problems/2 {
		t.Errorf("only %d of %d bounds are within 1%% of the plan", tight, problems)
	}
}

func site(name string, kind platform.Kind, change func(*platform.Site)) platform.Site {
	s := platform.NewSite(name, kind)
	change(&s)
	return s
}

func tasks(n int, runtime float64, input func(id string) string) (w workflow.Workflow) {
	for i := range n {
		t := workflow.Task{ID: string(rune('a' + i)), Runtime: &runtime}
		if input != nil {
			t.Inputs = []string{input(t.ID)}
			w.Files = append(w.Files, workflow.File{Name: t.Inputs[0], Size: new(100.0)})
		}
		w.Tasks = append(w.Tasks, t)
	}
	return w
}

func TestBoundFindsEachKindOfLimit(t *testing.T) {
	submitter := site("laptop", platform.Device, func(s *platform.Site) { s.Cores, s.Up = 0, 10 })
	wide := site("vm", platform.VM, func(s *platform.Site) { s.Cores = 100 })
	chain := tasks(3, 5, nil)
	chain.Tasks[1].After, chain.Tasks[2].After = []string{"a"}, []string{"b"}
	// The second call fits the timeout only when warm. No solver plans it, but it is valid.
	warmOnly := tasks(2, 1, nil)
	warmOnly.Tasks[1].Runtime = new(9.0)
	fourCores := site("vm", platform.VM, func(s *platform.Site) { s.Cores = 4 })
	rented := site("vm", platform.VM, func(s *platform.Site) { s.Cores, s.Price.PerHour = 8, 3600 })
	slow := site("slow", platform.VM, func(s *platform.Site) { s.Speed = 0.01 })
	ownInputs := tasks(6, 2, func(id string) string { return id })
	oneInput := tasks(6, 2, func(string) string { return "all" })
	twoGPUs := site("vm", platform.VM, func(s *platform.Site) {
		s.Cores, s.Price.PerHour = 100, 3600
		s.Resources = []platform.Supply{{Name: platform.GPU, Amount: 2}}
	})
	needing := func(n int, resource string) workflow.Workflow {
		w := tasks(n, 10, nil)
		for i := range w.Tasks {
			w.Tasks[i].Resources = []workflow.Resource{{Name: resource, Amount: 1}}
		}
		return w
	}
	laptop := site("laptop", platform.Device, func(s *platform.Site) { s.Cores = 1 })
	// Eight tasks follow one on the device. With the VM they end at 20 s, and without it at 90 s.
	afterTheDevice := tasks(9, 10, nil)
	afterTheDevice.Tasks[0].Where = []string{"laptop"}
	for i := 1; i < 9; i++ {
		afterTheDevice.Tasks[i].After = []string{"a"}
	}
	charging := site("vm", platform.VM, func(s *platform.Site) { s.Price.PerGBOut, s.Price.PerCoreHour = 1, 360 })
	madeFarAway := workflow.Workflow{
		Tasks: []workflow.Task{
			{ID: "far", Runtime: new(10.0), Where: []string{"vm"}, Outputs: []string{"big"}},
			{ID: "near", Runtime: new(10.0), Where: []string{"laptop"}, Inputs: []string{"big"}},
		},
		Files: []workflow.File{{Name: "big", Size: new(2.0 * platform.GB)}},
	}
	licences := []platform.Supply{{Name: "licence", Amount: 2.5}}
	time := schedule.Figures{Time: 1}
	for _, c := range []struct {
		name  string
		w     workflow.Workflow
		sites []platform.Site
		rates schedule.Figures
		want  float64
	}{
		{"a chain", chain, []platform.Site{wide}, time, 15},
		{"capacity", tasks(20, 1, nil), platform.Identical(4).Sites, time, 5},
		{"five tasks on four cores take two rounds", tasks(5, 10, nil), []platform.Site{fourCores}, time, 20},
		{"six tasks on two GPUs", needing(6, platform.GPU), []platform.Site{twoGPUs}, time, 30},
		{"five tasks on two GPUs", needing(5, platform.GPU), []platform.Site{twoGPUs}, time, 30},
		{"a VM is rented for as long as its GPUs are busy", needing(6, platform.GPU),
			[]platform.Site{twoGPUs}, schedule.Figures{Time: 1, Cost: 1}, 60},
		{"all sites share the licences", needing(5, "licence"), platform.Identical(5).Sites, time, 30},
		{"the device's link", ownInputs, []platform.Site{submitter, wide}, time, 62},
		{"a file that all read is sent once", oneInput, []platform.Site{submitter, wide}, time, 12},
		{"a VM is rented for as long as its chain lasts", chain,
			[]platform.Site{rented}, schedule.Figures{Time: 1, Cost: 1}, 30},
		{"a VM that works at all is paid while it waits", afterTheDevice,
			[]platform.Site{laptop, rented}, schedule.Figures{Time: 0.5, Cost: 1}, 30},
		{"a file that is made far away is paid for on its way home", madeFarAway,
			[]platform.Site{laptop, charging}, schedule.Figures{Time: 0.1, Cost: 1}, 5},
		{"a warm call", warmOnly, []platform.Site{
			slow, platform.NewSite("s", platform.Store),
			site("fn", platform.Function, func(s *platform.Site) { s.ColdStart, s.KeepWarm, s.Timeout = 2, 60, 10 }),
		}, time, 11},
		{"a call that just fills the timeout", tasks(1, 0.2, nil), []platform.Site{
			slow, platform.NewSite("s", platform.Store),
			site("fn", platform.Function, func(s *platform.Site) { s.Startup, s.Timeout = 0.1, 0.3 }),
		}, time, 0.3},
	} {
		g, err := c.w.Graph()
		if err != nil {
			t.Fatal(err)
		}
		p, err := model.Compile(g, &platform.Platform{Sites: c.sites, Resources: licences}, schedule.Goal{})
		if err != nil {
			t.Fatal(err)
		}
		got := bound.New(p).Lower(effort.New(t.Context(), 5e6), c.rates, noCaps)
		if got > c.want*(1+1e-9) || math.IsNaN(got) || got < c.want*0.99 {
			t.Errorf("%s: the bound is %g, want just under %g", c.name, got, c.want)
		}
	}
}

// By the deadline the device can do only about half of the work. The rest is paid for, on a few of many machines.
func TestRentIsProvenWhereAFreeDeviceCannotDoAllTheWork(t *testing.T) {
	on := generate.Pools(generate.MachineTypes(1), 50)
	w := tasks(20, 3000, nil)
	rate := generate.WorkPrice(&w, on) / (20 * 3000)
	on.Sites[0].Cores = 8
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, on, schedule.Goal{Limits: schedule.Limits{Deadline: new(3600.0)}})
	if err != nil {
		t.Fatal(err)
	}
	floor := bound.New(p).Lower(effort.Counted(t.Context(), 1e6), p.Rates, p.Caps) / p.Rates.Cost
	if least := rate * (20*3000 - 8*3600); floor < 0.9*least {
		t.Errorf("the bound is %g, and the work that is left costs at least %g", floor, least)
	}
}

// Five tasks of 10 s on four cores cannot end within 15 s, though their core-seconds would fit.
func TestCapsThatNoPlanMeetsGiveAHighBoundWhateverTheEffort(t *testing.T) {
	w := tasks(5, 10, nil)
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	vm := site("vm", platform.VM, func(s *platform.Site) { s.Cores, s.Price.PerHour = 4, 3600 })
	p, err := model.Compile(g, &platform.Platform{Sites: []platform.Site{vm}}, schedule.Goal{})
	if err != nil {
		t.Fatal(err)
	}
	caps := schedule.Limits{Deadline: new(15.0)}.Caps()
	floor := bound.New(p).Lower(effort.Counted(t.Context(), 2e7), schedule.Figures{Cost: 1}, caps)
	if !(floor > 1000) {
		t.Errorf("the bound is %g", floor)
	}
}

func TestProofsThatShareAProverDoNotAffectEachOther(t *testing.T) {
	for seed := range uint64(20) {
		p := random.Compiled(t, seed, 14)
		lower := func(prover *bound.Prover) float64 {
			return prover.Lower(effort.Counted(t.Context(), 200_000), p.Rates, noCaps)
		}
		want := lower(bound.New(p))
		shared := bound.New(p)
		effort.Each(3, func(int) {
			if got := lower(shared); got != want {
				t.Errorf("seed %d: the bound is %g, and %g from a prover of its own", seed, got, want)
			}
		})
	}
}
