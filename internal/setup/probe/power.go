package probe

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/format/platformfile"
	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/run/energy"
	"github.com/tierwise/tierwise/internal/setup/hardware"
	"github.com/tierwise/tierwise/platform"
)

const (
	// mostLoads is how many loads are tried besides rest.
	mostLoads = 4
	// A transfer of less than shortestTransfer seconds is mostly setting up.
	shortestTransfer = 0.5
)

// Power is the device's draw in watts.
type Power struct {
	Source string  `json:"source"`
	Idle   float64 `json:"idle"`
	Busy   float64 `json:"busy"`
	// Transfer is nil if no transfer could be metered.
	Transfer *float64 `json:"transfer,omitempty"`
	// Loads are the measurements that Idle and Busy were fitted to.
	Loads []Load `json:"loads"`
}

// Load is the draw with so many cores in use.
type Load struct {
	Cores float64 `json:"cores"`
	Watts float64 `json:"watts"`
}

// meteredPeriod is a stretch of metered time.
type meteredPeriod struct {
	energy.Reading
	seconds float64
}

func meter(work func()) (meteredPeriod, bool) {
	m := energy.Start()
	began := time.Now()
	work()
	reading, ok := m.Stop()
	return meteredPeriod{reading, time.Since(began).Seconds()}, ok
}

// A loadFunc keeps some cores busy while it calls during.
type loadFunc func(cores int, during func())

func keepBusy(cores int, during func()) {
	ctx, release := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	for range cores {
		workers.Go(func() {
			for ctx.Err() == nil {
				hardware.Read()
			}
		})
	}
	during()
	release()
	workers.Wait()
}

// deviceCores are those that the file will state after the probe, as far as the machine has them.
func (pr *prober) deviceCores() float64 {
	found := *pr.Findings.Sites[0].Cores
	if pr.Stated(pr.device.Name, "cores") {
		return min(found, pr.device.Cores)
	}
	return found
}

// loads spreads whole numbers of cores from none to all.
func loads(cores float64) []int {
	var counts []int
	for step := range mostLoads + 1 {
		counts = append(counts, int(math.Ceil(cores*float64(step)/mostLoads)))
	}
	return slices.Compact(counts)
}

func (pr *prober) measurePower(ctx context.Context, cores float64, keepBusy loadFunc) {
	first := energy.Start()
	first.Stop()
	source := first.Source()
	settle := time.Second / 2
	length := 2 * time.Second
	switch source {
	case "":
		pr.NoPower = "no meter can be read. " +
			"That takes Linux, with a battery that is discharging or with RAPL, which usually needs root"
		return
	case energy.Battery: // A battery's controller reports late, and smooths its readings.
		settle = 8 * time.Second
		length = 7 * time.Second
	}
	wait := func(d time.Duration) {
		_ = pause.For(ctx, d) // ctx is looked at after each load
	}
	var measured []Load
	for _, count := range loads(cores) {
		pr.Progress(fmt.Sprintf("measuring the power of %s with %d of its cores busy", pr.device.Name, count))
		var s meteredPeriod
		keepBusy(count, func() {
			wait(settle)
			s, _ = meter(func() { wait(length) })
		})
		switch {
		case ctx.Err() != nil:
			return
		case s.Source == "" && source == energy.RAPL:
			pr.NoPower = "RAPL's counters stood still or could no longer be read"
			return
		case s.Source != source:
			pr.NoPower = "the battery began or ceased to discharge meanwhile; " +
				"leave the charger as it is, and probe again"
			return
		}
		measured = append(measured, Load{float64(count), s.Joules / s.seconds})
	}
	pr.Power, pr.NoPower = fitPower(source, measured, cores, pr.transfers)
}

// fitPower returns the fit, or why there is none.
func fitPower(source string, measured []Load, cores float64, transfers []meteredPeriod) (_ *Power, cause string) {
	points := make([]regress.Point, len(measured))
	for i, load := range measured {
		points[i] = regress.Point{X: load.Cores, Y: load.Watts}
	}
	line := regress.Fit(points)
	if cores > 0 && line.At(cores) <= line.At(0)*1.01 {
		return nil, fmt.Sprintf("the draw (source: %s) did not rise with the load; "+
			"close other programs, and probe again", source)
	}
	p := &Power{Source: source, Idle: line.At(0), Busy: line.At(cores), Loads: measured}
	var joules, seconds float64
	for _, s := range transfers {
		if s.Source == source && s.seconds >= shortestTransfer {
			joules += s.Joules
			seconds += s.seconds
		}
	}
	if seconds > 0 {
		p.Transfer = new(max(p.Idle, joules/seconds))
	}
	return p, ""
}

func (p *Power) settings(device *platform.Site, stated func(site, key string) bool) (settings []platformfile.Setting) {
	set := func(key string, value float64) {
		settings = append(settings, platformfile.Setting{Site: device.Name, Key: key, Value: watts(value)})
	}
	set("power.idle", p.Idle)
	set("power.busy", p.Busy)
	if p.Transfer != nil {
		set("power.transfer", *p.Transfer)
	} else if stated(device.Name, "power.transfer") {
		// The model charges a transfer what it adds to idle, so that is the part to keep.
		set("power.transfer", p.Idle+device.Power.Transfer-device.Power.Idle)
	}
	return settings
}

func watts(w float64) string { return number(w) + "W" }
