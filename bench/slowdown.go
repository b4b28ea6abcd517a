package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/bench/testbed"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// A VM becomes slowTimes slower once slowAt of the forecast time has gone by.
const (
	slowTimes = 3
	slowAt    = 0.25
)

// slowdownRuns are three runs from one history: one left alone, and two in which a VM slows down.
type slowdownRuns struct {
	vm                          string
	used                        int // the VMs in the plan
	undisturbed, kept, adaptive testbed.Outcome
}

// vmPicker picks the VM to slow, given the core-seconds planned on each that has any.
type vmPicker func(work map[string]float64) (string, error)

func firstOfAll(work map[string]float64) (string, error) {
	vms := testbed.Named(platform.VM)
	if len(work) < len(vms) {
		return "", fmt.Errorf("the plan uses %d VMs, and the case needs all %d", len(work), len(vms))
	}
	return vms[0], nil
}

func busiest(work map[string]float64) (string, error) {
	if len(work) == 0 {
		return "", errors.New("the plan uses no VM")
	}
	byWork := func(a, b string) int { return cmp.Compare(work[a], work[b]) }
	return slices.MaxFunc(testbed.Named(platform.VM), byWork), nil
}

func workOnVMs(plan schedule.Plan) map[string]float64 {
	vms := testbed.Named(platform.VM)
	work := map[string]float64{}
	for _, task := range plan.Tasks {
		if slices.Contains(vms, task.Site) {
			work[task.Site] += task.Cores * (task.Finish - task.Start)
		}
	}
	return work
}

func (b *testbedTables) runSlowdown(
	ctx context.Context, bed *testbed.Testbed, w testbed.Workload, pick vmPicker,
) (d slowdownRuns, err error) {
	flags := []string{"--prefer=time", fmt.Sprint("--seed=", b.seed)}
	p, err := bed.NewProject(ctx, w, platform.Device, platform.VM)
	if err != nil {
		return d, err
	}
	first, err := p.Run(ctx, flags...)
	if err != nil {
		return d, err
	}
	b.note(w.Name, "first run", first)
	if err := p.Remember(ctx); err != nil {
		return d, err
	}
	plan, err := p.Plan(ctx, flags...)
	if err != nil {
		return d, err
	}
	work := workOnVMs(plan)
	d.used = len(work)
	d.vm, err = pick(work)
	if err != nil {
		return d, fmt.Errorf("%s: %w", w.Name, err)
	}
	d.undisturbed, err = p.Run(ctx, flags...)
	if err != nil {
		return d, err
	}
	b.note(w.Name, "undisturbed", d.undisturbed)

	// A run's clock starts when its planning ends.
	after := plan.SolveSeconds + slowAt*d.undisturbed.Forecast.Median.Time
	slow := testbed.Slowdown{Site: d.vm, Times: slowTimes, After: time.Duration(after * float64(time.Second))}
	for _, arm := range []struct {
		label string
		into  *testbed.Outcome
		flags []string
	}{{"plan kept", &d.kept, append(slices.Clip(flags), "--keep-plan")}, {"default", &d.adaptive, flags}} {
		if err := p.Rewind(ctx); err != nil {
			return d, err
		}
		*arm.into, err = p.RunSlowed(ctx, slow, arm.flags...)
		if err != nil {
			return d, err
		}
		b.note(w.Name, arm.label, *arm.into)
	}
	return d, p.Remove(ctx)
}

// slowdownSummary sums up a workload's repeats as medians.
type slowdownSummary struct {
	testbed.Workload
	vms                                                string
	used, undisturbed, kept, adaptive, saving, replans float64
}

func summarizeSlowdowns(w testbed.Workload, repeats []slowdownRuns) slowdownSummary {
	var vms []string
	for _, d := range repeats {
		vms = append(vms, d.vm)
	}
	slices.Sort(vms)
	saving := func(d slowdownRuns) float64 { return 1 - d.adaptive.Actual.Time/d.kept.Actual.Time }
	return slowdownSummary{
		Workload:    w,
		vms:         strings.Join(slices.Compact(vms), ", "),
		used:        medianOf(repeats, func(d slowdownRuns) float64 { return float64(d.used) }),
		undisturbed: medianOf(repeats, func(d slowdownRuns) float64 { return d.undisturbed.Actual.Time }),
		kept:        medianOf(repeats, func(d slowdownRuns) float64 { return d.kept.Actual.Time }),
		adaptive:    medianOf(repeats, func(d slowdownRuns) float64 { return d.adaptive.Actual.Time }),
		saving:      medianOf(repeats, saving),
		replans:     medianOf(repeats, func(d slowdownRuns) float64 { return float64(d.adaptive.Replans) }),
	}
}

func (b *testbedTables) measureSlowdowns() (all []slowdownSummary, err error) {
	replays, err := b.replays()
	if err != nil {
		return nil, err
	}
	err = b.onTestbed(func(ctx context.Context, bed *testbed.Testbed) error {
		for _, c := range []struct {
			testbed.Workload
			pick vmPicker
		}{{b.forkJoin(), firstOfAll}, {replays[0], busiest}} {
			if !b.wants(c.Name) {
				continue
			}
			var repeats []slowdownRuns
			for range b.repeats {
				d, err := b.runSlowdown(ctx, bed, c.Workload, c.pick)
				if err != nil {
					return err
				}
				repeats = append(repeats, d)
			}
			all = append(all, summarizeSlowdowns(c.Workload, repeats))
		}
		return nil
	})
	return all, err
}

// slowdown shows what planning again saves when a VM slows down during a run.
func (b *testbedTables) slowdown() error {
	all, err := b.measureSlowdowns()
	if err != nil {
		return err
	}
	printHeader("workload", "VMs in the plan", "slowed", "undisturbed", "--keep-plan", "default", "saving", "new plans")
	for _, r := range all {
		fmt.Printf("| %s | %g | %s | %.1f s | %.1f s | %.1f s | %.1f%% | %g |\n",
			r.Name, r.used, r.vms, r.undisturbed, r.kept, r.adaptive, 100*r.saving, r.replans)
	}
	fmt.Println()
	for _, r := range all {
		printAbout(r.Workload)
	}
	return nil
}
