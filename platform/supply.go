package platform

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/base/resource"
)

// Offers is how much the site itself has of a named resource; for a site that runs calls, in one instance.
func (s *Site) Offers(name string) float64 { return amountOf(s.Resources, name) }

// Offers is how much there is of a named resource that all sites draw on together.
func (p *Platform) Offers(name string) float64 { return amountOf(p.Resources, name) }

// StatesGPUs reports whether the site says how many GPUs it has, even if that is 0. Its tasks then see only those
// that they ask for.
func (s *Site) StatesGPUs() bool { return indexOf(s.Resources, GPU) >= 0 }

func indexOf(supplies []Supply, name string) int {
	return slices.IndexFunc(supplies, func(s Supply) bool { return s.Name == name })
}

func amountOf(supplies []Supply, name string) float64 {
	if i := indexOf(supplies, name); i >= 0 {
		return supplies[i].Amount
	}
	return 0
}

func supplyFaults(supplies []Supply) faults {
	var f faults
	for i, s := range supplies {
		cause := resource.Fault(s.Name, s.Amount)
		f.require(cause == "", "resources: "+cause)
		f.require(indexOf(supplies, s.Name) == i, fmt.Sprintf("resources: %s is given twice; keep one", s.Name))
	}
	return f
}

// sharedSupplyFaults checks the resources that all sites draw on.
func (p *Platform) sharedSupplyFaults() []string {
	f := supplyFaults(p.Resources)
	f.require(indexOf(p.Resources, GPU) < 0, "resources: "+resource.SharedGPU)
	return f
}

// siteSupplyFaults checks a site's own resources.
func (p *Platform) siteSupplyFaults(s *Site) []string {
	f := supplyFaults(s.Resources)
	f.require(s.RunsTasks() || len(s.Resources) == 0, "resources apply only to a site that runs tasks")
	for _, own := range s.Resources {
		const cause = "resources: %s is also at the top of the platform, where all sites share it; remove one, " +
			"or for a limit on both, give them two names and have tasks ask for each"
		f.require(own.Name == GPU || indexOf(p.Resources, own.Name) < 0, fmt.Sprintf(cause, own.Name))
	}
	return f
}
