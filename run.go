package tierwise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/engine"
	"github.com/tierwise/tierwise/internal/workspace"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

// RunOptions say how a project is planned and run. The zero value does as 'tierwise run' does.
type RunOptions struct {
	PlanOptions
	// Force names steps or tasks that must run although they are up to date; ForceAll means all.
	Force    []string
	ForceAll bool
	// KeepAll brings every output to the device, and KeepGoing finishes all that does not depend on a
	// failure. KeepPlan plans again only when the plan cannot be followed.
	KeepAll, KeepGoing, KeepPlan bool
	// Patience is how long a site may be out of reach before its work goes elsewhere; 0 means a minute.
	Patience time.Duration
	// Worker is the tierwise program, which serves VMs and stand-ins; "" looks for it on the PATH.
	Worker string
	// Planned, unless nil, is shown the plan before anything starts, and may refuse it with an error.
	Planned func(*schedule.Plan) error
	// Notice, unless nil, hears of retries, lost sites and the like.
	Notice func(text string)
}

// Run plans what earlier runs have left, by what they have measured, and runs it. State is kept in
// .tierwise in the workflow's Dir. Sites that the platform gives no way to reach are left out.
//
// The result is nil if nothing was started. Otherwise the error says why the run is not done.
func (p *Project) Run(ctx context.Context, opts RunOptions) (*schedule.Run, error) {
	p, _ = p.Reachable()
	if err := workspace.CheckRunnable(p.Graph, p.Platform, nil); err != nil {
		return nil, err
	}
	worker, err := exec.LookPath(cmp.Or(opts.Worker, "tierwise"))
	if err != nil && slices.ContainsFunc(p.Platform.Sites, func(s platform.Site) bool { return s.Kind == platform.VM || s.Reach.Local }) {
		return nil, fmt.Errorf("VMs and stand-ins are served by the tierwise program: %w; install it, or set RunOptions.Worker", err)
	}
	worker = cmp.Or(worker, "tierwise") // "" would have this program started as a watcher
	work, err := workspace.Claim(ctx, p.Graph, p.Platform, workspace.Options{Force: opts.Force, ForceAll: opts.ForceAll, KeepAll: opts.KeepAll})
	if err != nil {
		return nil, err
	}
	defer work.Close()
	plan := &schedule.Plan{Version: schedule.PlanVersion, Resume: work.Resume}
	if work.Rest != nil {
		plan, err = (&Project{Graph: work.Rest, Platform: work.Sites, Resume: work.Resume, Estimates: work.Estimates}).Plan(ctx, opts.PlanOptions)
	}
	if err == nil && opts.Planned != nil {
		err = opts.Planned(plan)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	run, err := work.Prepare(plan, workspace.RunOptions{
		Options:  engine.Options{KeepGoing: opts.KeepGoing, KeepPlan: opts.KeepPlan, Planner: Replanner(opts.PlanOptions), Limits: opts.Goal.Limits},
		Patience: cmp.Or(opts.Patience, time.Minute), Worker: worker,
	})
	if err != nil {
		return nil, err
	}
	outcome, err := run.Follow(ctx, listener(opts.Notice))
	if err != nil {
		return nil, err
	}
	if outcome.Status == engine.StatusInterrupted {
		err = context.Cause(ctx)
	}
	return outcome.Report(plan), errors.Join(append(outcome.Failures, err)...)
}

// listener passes on notices, unless it is nil.
type listener func(string)

func (listener) Progress(engine.Snapshot) {}

func (l listener) Notice(text string) {
	if l != nil {
		l(text)
	}
}
