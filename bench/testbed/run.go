package testbed

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/tierwise/tierwise/schedule"
)

// Outcome is what `run --json` printed, and what the testbed saw from outside.
type Outcome struct {
	Actual   schedule.Figures
	Forecast struct{ Median, P90 schedule.Figures }
	Replans  int
	Tasks    []struct{ ID, Site, State string }
	// Wall is the seconds that the whole command took, planning included.
	Wall float64 `json:"-"`
	// Stolen is the share of this machine's processor time that its host gave to others meanwhile.
	Stolen float64 `json:"-"`
	// Received is the bytes that reached each site over its link.
	Received map[string]int64 `json:"-"`
}

// Moved is the bytes that crossed the network.
func (o Outcome) Moved() (bytes int64) {
	for _, received := range o.Received {
		bytes += received
	}
	return bytes
}

// Run runs every task, with no file of an earlier run left on any site.
func (p *Project) Run(ctx context.Context, flags ...string) (Outcome, error) {
	if err := p.Clean(ctx); err != nil {
		return Outcome{}, err
	}
	return p.run(ctx, flags)
}

// Slowdown makes a site some times slower, at a time after the command has started.
type Slowdown struct {
	Site  string
	Times float64
	After time.Duration
}

// RunSlowed is Run with a slowdown, which ends with the run.
func (p *Project) RunSlowed(ctx context.Context, s Slowdown, flags ...string) (Outcome, error) {
	if err := p.Clean(ctx); err != nil {
		return Outcome{}, err
	}
	slowed := make(chan error, 1)
	timer := time.AfterFunc(s.After, func() { slowed <- p.bed.Slow(s.Site, s.Times) })
	outcome, err := p.run(ctx, flags)
	if timer.Stop() {
		slowed <- fmt.Errorf("the run ended before %s was to be slowed, after %v", s.Site, s.After)
	}
	return outcome, cmp.Or(err, <-slowed, p.bed.Slow(s.Site, 1))
}

// stolenSeconds is the kernel's count since it started, or 0.
func stolenSeconds() float64 {
	const column, ticksPerSecond = 8, 100
	text, _ := os.ReadFile("/proc/stat")
	fields := strings.Fields(string(text))
	if len(fields) <= column {
		return 0
	}
	ticks, _ := strconv.ParseFloat(fields[column], 64)
	return ticks / ticksPerSecond
}

func (p *Project) run(ctx context.Context, flags []string) (o Outcome, err error) {
	before, err := p.bed.received()
	if err != nil {
		return o, err
	}
	began := time.Now()
	stolen := stolenSeconds()
	out, err := p.tierwise(ctx, "run", append([]string{"--json", "--force-all"}, flags...)...)
	if err != nil {
		return o, err
	}
	o.Wall = time.Since(began).Seconds()
	o.Stolen = (stolenSeconds() - stolen) / o.Wall / float64(runtime.NumCPU())
	if err := json.Unmarshal(out, &o); err != nil {
		return o, fmt.Errorf("reading the result of a run: %w", err)
	}
	for _, task := range o.Tasks {
		if task.State != "done" {
			return o, fmt.Errorf("the task %s was %s, but every task must run", task.ID, task.State)
		}
	}
	o.Received, err = p.bed.received()
	for site := range o.Received {
		o.Received[site] -= before[site]
	}
	return o, err
}
