// Package energy meters the device's energy through Linux's sysfs. Elsewhere it finds nothing to read.
package energy

import (
	"cmp"
	"os"
	"sync"
	"time"
)

// The sources of a Reading.
const (
	RAPL    = "RAPL"
	Battery = "battery"
)

// pollEvery suits a battery's changing draw. A RAPL counter takes minutes to wrap, even at full load.
const pollEvery = time.Second

// Reading is the energy that the machine used, for whatever program, while a meter ran.
type Reading struct {
	Joules float64
	// Source is RAPL or Battery.
	Source string
}

// A counter adds up the energy of one source.
type counter interface {
	poll()
	// joules is 0 if some of the energy could not be counted.
	joules() float64
	source() string
}

// Meter counts energy from Start to Stop.
type Meter struct {
	// counters has the best first. All run, since the best may fail on the way.
	counters []counter
	halt     func()
}

// Start begins to meter, from the folder TIERWISE_SYSFS or else /sys. The meter must be stopped.
func Start() *Meter { return start(cmp.Or(os.Getenv("TIERWISE_SYSFS"), "/sys")) }

func start(root string) *Meter {
	m := &Meter{counters: append(openBatteries(root), openRAPL(root)...), halt: func() {}}
	if len(m.counters) == 0 {
		return m
	}
	stop := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		ticker := time.NewTicker(pollEvery)
		defer ticker.Stop()
		for stopped := false; !stopped; {
			select {
			case <-ticker.C:
			case <-stop:
				stopped = true
			}
			for _, c := range m.counters {
				c.poll()
			}
		}
	})
	m.halt = sync.OnceFunc(func() {
		close(stop)
		polling.Wait()
	})
	return m
}

// Source is the best source that could be read at the start, or "". Stop may fall back to another.
func (m *Meter) Source() string {
	if len(m.counters) == 0 {
		return ""
	}
	return m.counters[0].source()
}

// Stop ends the metering, and reports whether any source gave a reading. Later calls repeat its answer.
func (m *Meter) Stop() (Reading, bool) {
	m.halt()
	for _, c := range m.counters {
		// Some firmware and virtual machines offer a counter that never moves.
		if joules := c.joules(); joules > 0 {
			return Reading{joules, c.source()}, true
		}
	}
	return Reading{}, false
}
