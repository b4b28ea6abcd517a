package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/engine"
	"github.com/tierwise/tierwise/internal/failure"
	"github.com/tierwise/tierwise/internal/page"
	"github.com/tierwise/tierwise/internal/progress"
	"github.com/tierwise/tierwise/internal/report"
	"github.com/tierwise/tierwise/internal/units"
	"github.com/tierwise/tierwise/internal/workspace"
	"github.com/tierwise/tierwise/schedule"
)

type runFlags struct {
	planFlags
	keepGoing, keepPlan bool
	patience            quantity
}

func newRunCommand() *cobra.Command {
	flags := runFlags{patience: quantity{parse: units.ParseSeconds, text: "1m", value: new(60.0)}}
	cmd := &cobra.Command{
		Use:   "run WORKFLOW",
		Short: "Plan a workflow and run it; running again resumes, and redoes only what changed",
		Example: `  tierwise run examples/logs
  tierwise run workflow.yaml --force parse --keep-going
  tierwise run workflow.yaml --plan plan.json --keep-all`,
		Args: oneWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	flags.guarded = true
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.reuse.KeepAll, "keep-all", false, "bring every output to this machine, not only the results")
	cmd.Flags().BoolVarP(&flags.keepGoing, "keep-going", "k", false, "after a failure, finish all that does not depend on it")
	cmd.Flags().BoolVar(&flags.keepPlan, "keep-plan", false, "do not plan again when the run drifts (the default with --plan and --pick)")
	cmd.Flags().Var(&flags.patience, "patience", "the `TIME` for which a site may be out of reach before its work goes elsewhere")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, path string) error {
	project, err := f.runnable(cmd, path)
	if err != nil {
		return err
	}
	summary, err := f.carryOut(cmd, project)
	if summary == nil {
		status := engine.StatusFailed
		if cmd.Context().Err() != nil {
			status, err = engine.StatusInterrupted, errors.New("interrupted")
		} else if exitStatus(err) != exitFailed {
			return err // the run was refused
		}
		summary = &progress.Summary{Outcome: engine.Unstarted(project.Graph, project.Platform, status), Plan: &schedule.Plan{}}
	}
	if f.json {
		err = errors.Join(err, withStatus(exitFailed, summary.WriteJSON(cmd.OutOrStdout())))
	}
	return err
}

// carryOut plans and runs what is left of a project. The summary is nil if nothing was started.
func (f *runFlags) carryOut(cmd *cobra.Command, project *tierwise.Project) (*progress.Summary, error) {
	opts, err := f.with(cmd, f.reuse)
	if err != nil {
		return nil, err
	}
	claimed, err := workspace.Claim(cmd.Context(), project.Graph, project.Platform, opts)
	if failure.KindOf(err) == failure.Full {
		return nil, withStatus(exitFailed, progress.Advise(err))
	} else if err != nil {
		return nil, err
	}
	defer claimed.Close()
	w := newWork(cmd, claimed, project)
	planned, plan, err := f.plan(cmd, w)
	if err = cmp.Or(cmd.Context().Err(), err); err != nil { // an interrupted solver gives its best so far
		return nil, err
	}
	if w.Rest == nil { // a saved plan may have more to do
		if plan, err = w.idle(f.planOptions()); err != nil {
			return nil, err
		}
	}
	run, err := w.Prepare(plan, workspace.RunOptions{
		Options:  f.engineOptions(cmd, plan),
		Patience: max(time.Millisecond, seconds(*f.patience.value)),
	})
	if err != nil {
		return nil, err
	}
	prose := cmd.OutOrStdout()
	if f.json {
		prose = cmd.ErrOrStderr()
	}
	if err := report.Plan(prose, planned.Graph, planned.Platform, plan); err != nil {
		return nil, err
	}
	if w.Rest != nil && len(plan.Tasks) > len(w.Rest.Workflow.Tasks) {
		fmt.Fprintf(prose, "Only %d of these must run; the others are up to date.\n", len(w.Rest.Workflow.Tasks))
	}
	fmt.Fprintln(prose)

	view := progress.New(os.Stderr)
	outcome, err := run.Follow(cmd.Context(), view)
	if view.Close(); err != nil {
		return nil, withStatus(exitFailed, progress.Advise(err))
	}
	summary := &progress.Summary{Outcome: outcome, Plan: plan}
	err = errors.Join(summary.WriteText(prose), f.writePage(w.whole, func() *page.Page { return w.page(run.Record, f.search) }))
	status := exitFailed
	if outcome.OnlyUnpaid() {
		status = exitNoPlan
	}
	return summary, withStatus(status, errors.Join(summary.Err(), err))
}

// engineOptions have what is left planned as the first plan was.
func (f *runFlags) engineOptions(cmd *cobra.Command, first *schedule.Plan) engine.Options {
	opts, given := f.planOptions(), f.planFile != "" || f.pick != 0
	if opts.Goal.Weights, _ = f.weights(); given {
		opts.Goal.Weights = first.Weights
	}
	opts.Goal.Limits = f.limitsOr(first.Limits)
	keepPlan := f.keepPlan || given && !cmd.Flags().Changed("keep-plan")
	return engine.Options{KeepGoing: f.keepGoing, KeepPlan: keepPlan, Planner: tierwise.Replanner(opts), Limits: opts.Goal.Limits}
}

// runnable loads a project, and refuses it before any solving if no plan could make it run.
func (f *runFlags) runnable(cmd *cobra.Command, path string) (*tierwise.Project, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return nil, err
	}
	f.reuse.Spared = append([]string{f.planFile, f.output, f.html}, f.files...)
	if err := workspace.CheckRunnable(project.Graph, project.Platform, f.reuse.Spared); err != nil {
		return nil, err
	}
	if f.planFile != "" {
		return project, nil
	}
	project, dropped := project.Reachable()
	if len(dropped) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: planning without %s: to run on a site, say how to reach it in %s (a function needs its store too)\n",
			strings.Join(dropped, ", "), project.Platform.Path)
	}
	return project, nil
}
