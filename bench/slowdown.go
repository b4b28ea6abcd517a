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

// disturbance is three runs from one history: one left alone, and two in which a VM slows down.
type disturbance struct {
	vm                   string
	used                 int // the VMs in the plan
	calm, kept, adaptive testbed.Outcome
}

// victim picks the VM to slow, given the core-seconds planned on each that has any.
type victim func(work map[string]float64) (string, error)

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
	return slices.MaxFunc(testbed.Named(platform.VM), func(a, b string) int { return cmp.Compare(work[a], work[b]) }), nil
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

func (b *bench) disturb(ctx context.Context, bed *testbed.Testbed, w testbed.Workload, pick victim) (d disturbance, err error) {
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
	d.calm, err = p.Run(ctx, flags...)
	if err != nil {
		return d, err
	}
	b.note(w.Name, "undisturbed", d.calm)

	// A run's clock starts when its planning ends.
	after := plan.SolveSeconds + slowAt*d.calm.Forecast.Median.Time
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

// recovery sums up a workload's disturbances as medians.
type recovery struct {
	testbed.Workload
	vms                                         string
	used, calm, kept, adaptive, saving, replans float64
}

func recoveryOf(w testbed.Workload, repeats []disturbance) recovery {
	var vms []string
	for _, d := range repeats {
		vms = append(vms, d.vm)
	}
	slices.Sort(vms)
	return recovery{
		Workload: w, vms: strings.Join(slices.Compact(vms), ", "),
		used:     medianOf(repeats, func(d disturbance) float64 { return float64(d.used) }),
		calm:     medianOf(repeats, func(d disturbance) float64 { return d.calm.Actual.Time }),
		kept:     medianOf(repeats, func(d disturbance) float64 { return d.kept.Actual.Time }),
		adaptive: medianOf(repeats, func(d disturbance) float64 { return d.adaptive.Actual.Time }),
		saving:   medianOf(repeats, func(d disturbance) float64 { return 1 - d.adaptive.Actual.Time/d.kept.Actual.Time }),
		replans:  medianOf(repeats, func(d disturbance) float64 { return float64(d.adaptive.Replans) }),
	}
}

func (b *bench) recoveries() (all []recovery, err error) {
	replays, err := b.replays()
	if err != nil {
		return nil, err
	}
	err = b.onTestbed(func(ctx context.Context, bed *testbed.Testbed) error {
		for _, c := range []struct {
			testbed.Workload
			pick victim
		}{{b.forkJoin(), firstOfAll}, {replays[0], busiest}} {
			if !b.wants(c.Name) {
				continue
			}
			var repeats []disturbance
			for range b.repeats {
				d, err := b.disturb(ctx, bed, c.Workload, c.pick)
				if err != nil {
					return err
				}
				repeats = append(repeats, d)
			}
			all = append(all, recoveryOf(c.Workload, repeats))
		}
		return nil
	})
	return all, err
}

// slowdown shows what planning again saves when a VM slows down during a run.
func (b *bench) slowdown() error {
	all, err := b.recoveries()
	if err != nil {
		return err
	}
	fmt.Println("| workload | VMs in the plan | slowed | undisturbed | --keep-plan | default | saving | new plans |\n|---|---|---|---|---|---|---|---|")
	for _, r := range all {
		fmt.Printf("| %s | %g | %s | %.1f s | %.1f s | %.1f s | %.1f%% | %g |\n", r.Name, r.used, r.vms, r.calm, r.kept, r.adaptive, 100*r.saving, r.replans)
	}
	fmt.Println()
	for _, r := range all {
		printAbout(r.Workload)
	}
	return nil
}
