package train

import (
	"fmt"
	"math/rand/v2"

	"github.com/tierwise/tierwise/platform"
)

// drawPlatform puts the device first. One platform in five has pools in place of most of its VMs.
func drawPlatform(rng *rand.Rand) *platform.Platform {
	p := &platform.Platform{Sites: []platform.Site{drawDevice(rng)}}
	egress := oneOf(rng, 0, between(rng, 0.02, 0.15))
	coreHour := between(rng, 0.012, 0.05)
	vms := oneOf(rng, 0, 1, 2, 2, 3, 4, 5, 6)
	functions := oneOf(rng, 0, 1, 1, 1, 2, 3)
	switch draw := rng.IntN(20); {
	case draw < 4:
		addPools(p, coreHour, egress, rng)
		vms = oneOf(rng, 0, 0, 1)
		functions = oneOf(rng, 0, 0, 1)
	case draw < 9:
		p.Network = platform.Ideal
		p.Accounting = platform.PerTask
	case draw < 10:
		p.Network = platform.Ideal
	}
	for i := range vms {
		vm := drawVM(fmt.Sprint("vm", i), coreHour, egress, rng)
		if rng.IntN(12) == 0 {
			vm.Boot = between(rng, 5, 90)
		}
		p.Sites = append(p.Sites, vm)
	}
	if len(p.Sites) == 1 {
		functions = max(1, functions)
	}
	for i := range functions {
		p.Sites = append(p.Sites, drawFunction(fmt.Sprint("fn", i), 1/float64(1+i), rng))
	}
	if functions > 0 {
		store := platform.NewSite("bucket", platform.Store)
		store.Latency = 0.01
		store.Price.PerGBOut = egress
		p.Sites = append(p.Sites, store)
	}
	return p
}

func drawDevice(rng *rand.Rand) platform.Site {
	own := platform.NewSite("own", platform.Device)
	own.Cores = oneOf(rng, 2.0, 4, 4, 8)
	own.Up = between(rng, 2e6, 1.2e8)
	own.Latency = between(rng, 0.001, 0.03)
	own.Down = own.Up * max(1, between(rng, 0.5, 6))
	own.Power.Idle = between(rng, 4, 16)
	own.Power.Busy = own.Power.Idle * between(rng, 3, 9)
	own.Power.Transfer = own.Power.Idle * between(rng, 1.1, 2)
	return own
}

func drawVM(name string, coreHour, egress float64, rng *rand.Rand) platform.Site {
	vm := platform.NewSite(name, platform.VM)
	vm.Cores = oneOf(rng, 2.0, 4, 4, 8, 8, 16)
	vm.Speed = between(rng, 0.9, 2.2)
	vm.Startup = between(rng, 0.01, 0.1)
	vm.Up = between(rng, 6e7, 3e8)
	vm.Down = vm.Up
	vm.Latency = 0.001
	vm.Direct = rng.IntN(10) > 0
	vm.Price = platform.Price{PerHour: coreHour * vm.Cores * vm.Speed * between(rng, 0.7, 1.4), PerGBOut: egress}
	return vm
}

func drawFunction(name string, cores float64, rng *rand.Rand) platform.Site {
	fn := platform.NewSite(name, platform.Function)
	fn.Cores = cores
	fn.Speed = between(rng, 0.7, 1.3)
	fn.Startup = 0.02
	fn.Memory = 2e9 * cores
	fn.Timeout = 900
	fn.Concurrency = oneOf(rng, 8, 16, 50, 100, 1000)
	fn.ColdStart = between(rng, 0.2, 3)
	fn.KeepWarm = oneOf(rng, 0.0, 100, 600)
	fn.Up = between(rng, 3e7, 1.5e8)
	fn.Down = fn.Up
	fn.Latency = 0.02
	fn.Price = platform.Price{PerCall: 2e-7, PerGBSecond: between(rng, 1e-5, 2.5e-5)}
	return fn
}

// addPools adds machines that start on demand. At times they are all that there is to run tasks on.
func addPools(p *platform.Platform, coreHour, egress float64, rng *rand.Rand) {
	boot := between(rng, 10, 120)
	minimum := oneOf(rng, 0.0, 60, 60, 60, 600, 3600)
	direct := rng.IntN(3) > 0
	for i := range 1 + rng.IntN(4) {
		vm := drawVM(fmt.Sprint("pool", i), coreHour, egress, rng)
		size := oneOf(rng, 1.0, 1, 2)
		vm.Cores *= size
		vm.Price.PerHour *= size
		vm.Price.Minimum = minimum
		vm.Boot = boot
		vm.Direct = direct
		vm.Start = "true"
		vm.Stop = "true"
		p.Sites = append(p.Sites, vm.Members(2+rng.IntN(6))...)
	}
	if rng.IntN(3) == 0 {
		p.Sites[0].Cores = 0
	}
}

// addGPUs gives some to at least one machine. The members of a pool all get the same.
func addGPUs(p *platform.Platform, rng *rand.Rand) {
	var machines []string
	for i := range p.Sites {
		if s := &p.Sites[i]; s.Works() && !s.RunsCalls() {
			machines = append(machines, s.PoolOrName())
		}
	}
	for range 1 + rng.IntN(3) {
		name := oneOf(rng, machines...)
		gpus := []platform.Supply{{Name: platform.GPU, Amount: oneOf(rng, 1.0, 1, 2, 4)}}
		for i := range p.Sites {
			if p.Sites[i].GoesBy(name) {
				p.Sites[i].Resources = gpus
			}
		}
	}
}
