package energy

import (
	"path/filepath"
	"strings"
)

// rapl sums zones that do not overlap.
type rapl []zone

type zone struct {
	device
	// last is the counter as it was last read, and limit is where it wraps.
	last, limit, total float64
	// stale says that the latest poll failed, and void that some energy is lost for good.
	stale, void bool
}

// openRAPL returns the platform's zone, then the packages with their memory, as far as they can be read.
func openRAPL(root string) (counters []counter) {
	all := devices(root, "powercap")
	// AMD's zones have Intel's name too. The mmio ones count the same packages again.
	for _, driver := range []string{"intel-rapl:", "intel-rapl-mmio:"} {
		var platform, parts []device
		for _, d := range all {
			if !strings.HasPrefix(filepath.Base(string(d)), driver) {
				continue
			}
			// A package includes its core and uncore zones, but not its dram.
			switch name := d.text("name"); {
			case name == "psys" && platform == nil:
				platform = []device{d}
			case name == "dram" || strings.HasPrefix(name, "package"):
				parts = append(parts, d)
			}
		}
		for _, set := range [][]device{platform, parts} {
			if zones := openZones(set); zones != nil {
				counters = append(counters, zones)
			}
		}
		if counters != nil {
			break
		}
	}
	return counters
}

// openZones is nil unless all can be read, since the sum of some would be taken for that of all.
func openZones(set []device) (zones rapl) {
	for _, d := range set {
		now, ok := d.micros("energy_uj")
		if !ok {
			return nil
		}
		limit, _ := d.micros("max_energy_range_uj")
		zones = append(zones, zone{device: d, last: now, limit: limit})
	}
	return zones
}

func (r rapl) poll() {
	for i := range r {
		z := &r[i]
		now, ok := z.micros("energy_uj")
		z.stale = !ok
		if z.stale {
			continue
		}
		used := now - z.last
		if used < 0 {
			// No machine uses half the range between polls: such a step back is a reset, as after sleep.
			used += z.limit
			z.void = z.void || used < 0 || used > z.limit/2
		}
		z.last = now
		z.total += used
	}
}

func (r rapl) joules() (sum float64) {
	for _, z := range r {
		if z.stale || z.void {
			return 0
		}
		sum += z.total
	}
	return sum
}

func (rapl) source() string { return RAPL }
