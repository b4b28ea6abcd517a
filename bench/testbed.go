package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tierwise/tierwise/bench/testbed"
)

// testbedTables measure real runs on the testbed.
type testbedTables struct {
	*options
	// studied is kept from one table for the next.
	studied []studied
}

// onTestbed keeps a testbed up while use runs. Ctrl-C ends the context, and all is removed either way.
func (b *testbedTables) onTestbed(use func(context.Context, *testbed.Testbed) error) error {
	if b.repeats < 1 {
		return errors.New("-repeats must be at least 1")
	}
	if err := testbed.Check(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	p, err := buildProgram()
	if err != nil {
		return err
	}
	defer p.remove()
	bed, err := testbed.Up(ctx, p.path("tierwise"))
	if err != nil {
		return err
	}
	return errors.Join(use(ctx, bed), bed.Close())
}

// keepUp keeps the testbed up for use by hand, with a folder for each workload.
func (b *testbedTables) keepUp() error {
	workloads, err := b.workloads()
	if err != nil {
		return err
	}
	return b.onTestbed(func(ctx context.Context, bed *testbed.Testbed) error {
		fmt.Printf("prefix:   %s\nplatform: %s\nspeeds:   %s\n\n", bed.Prefix(), bed.Platform(), bed.SpeedFile("SITE"))
		for _, w := range b.wanted(append(workloads, b.forkJoin())) {
			p, err := bed.NewProject(ctx, w)
			if err != nil {
				return err
			}
			fmt.Println(bed.Prefix(), "tierwise run", p.Dir)
		}
		fmt.Println("\nThe testbed is up. Ctrl-C removes it.")
		<-ctx.Done()
		return nil
	})
}

// note shows a run as it ends, since a table takes minutes.
func (b *testbedTables) note(workload, label string, o testbed.Outcome) {
	if !b.verbose {
		return
	}
	tasks := map[string]int{}
	for _, task := range o.Tasks {
		tasks[task.Site]++
	}
	fmt.Fprintf(os.Stderr, "%s, %s: %.1f s for a forecast of %.1f s, %d new plans, %.1f MB moved, "+
		"%.0f%% of the cores stolen, tasks %v\n",
		workload, label, o.Actual.Time, o.Forecast.Median.Time, o.Replans, float64(o.Moved())/1e6, 100*o.Stolen, tasks)
}

// medianOf takes one figure from each repeat.
func medianOf[T study | slowdownRuns](repeats []T, figure func(T) float64) float64 {
	values := make([]float64, len(repeats))
	for i, repeat := range repeats {
		values[i] = figure(repeat)
	}
	return median(values)
}
