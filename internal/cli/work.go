package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/page"
	"github.com/tierwise/tierwise/internal/report"
	"github.com/tierwise/tierwise/internal/timeline"
	"github.com/tierwise/tierwise/internal/workspace"
	"github.com/tierwise/tierwise/schedule"
)

// work is a project, and the part of it that earlier runs have left.
type work struct {
	*workspace.Work
	// base is as loaded, and whole also has the steps that earlier runs let it expand.
	base, whole *tierwise.Project
}

func registerForce(cmd *cobra.Command, opts *workspace.Options) {
	cmd.Flags().StringArrayVar(&opts.Force, "force", nil, "run this `STEP` or task although it is up to date; may be repeated")
	cmd.Flags().BoolVar(&opts.ForceAll, "force-all", false, "run every task although it is up to date")
}

// preview loads a project and finds what a run would do of it.
func (f *solveFlags) preview(cmd *cobra.Command, path string) (work, error) {
	opts, err := f.with(cmd, f.reuse)
	if err != nil {
		return work{}, err
	}
	return f.loadFlags.preview(cmd, path, opts)
}

func (f *loadFlags) preview(cmd *cobra.Command, path string, opts workspace.Options) (work, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return work{}, err
	}
	left, err := workspace.Preview(cmd.Context(), project.Graph, project.Platform, opts)
	if err != nil {
		return work{}, err
	}
	return newWork(cmd, left, project), nil
}

// stated loads a project without looking for estimates, or for what is left of it.
func (f *loadFlags) stated(cmd *cobra.Command, path string) (work, error) {
	project, err := f.load(cmd, path)
	if err != nil || project.Graph.Workflow.Expand == nil {
		return work{base: project, whole: project}, err
	}
	left, err := workspace.Preview(cmd.Context(), project.Graph, project.Platform, workspace.Options{Whole: true, IgnoreHistory: true})
	if err != nil {
		return work{}, err
	}
	warnOfPending(cmd, left.Graph.Workflow.Pending)
	return newWork(cmd, left, project), nil
}

func warnOfPending(cmd *cobra.Command, steps []string) {
	if steps != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: leaving out %q, whose tasks are not known until the workflow has run\n", steps)
	}
}

func newWork(cmd *cobra.Command, left *workspace.Work, project *tierwise.Project) work {
	w := work{left, project, &tierwise.Project{Graph: left.Graph, Platform: project.Platform}}
	if w.Unmatched != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: --history has kinds such as %q, and none of this workflow's, such as %q; give each step the kind that it has there\n",
			w.Unmatched, w.Graph.Workflow.Tasks[0].KindName())
	}
	return w
}

// someOf names the first of some files, and counts the others.
func someOf(names []string) string {
	if len(names) == 1 {
		return strconv.Quote(names[0])
	}
	return fmt.Sprintf("%q and %s", names[0], report.Count(len(names)-1, "more file"))
}

// rest is the project to plan. Its Graph is nil when no task must run.
func (w work) rest() *tierwise.Project {
	return &tierwise.Project{Graph: w.Rest, Platform: w.Sites, Resume: w.Resume, Estimates: w.Estimates}
}

// record describes a plan for a part of the work, whose Graph is nil if that is empty.
func (w work) record(part *tierwise.Project, plan *schedule.Plan) *timeline.Record {
	return timeline.NewRecord(cmp.Or(part.Graph, w.whole.Graph), part.Platform, plan)
}

// page shows a record, with the searches that led to it and what has been learned.
func (w work) page(record *timeline.Record, searches ...page.Search) *page.Page {
	p := page.OfRecord(record)
	if p.AddSearches(searches...); w.Work != nil {
		p.AddFits(w.Learned())
	}
	return p
}

// seenBy is the project as far as it was known when a plan was made.
func (w work) seenBy(plan *schedule.Plan) *tierwise.Project {
	if plan.Pending != nil && slices.Equal(plan.Pending, w.base.Graph.Workflow.Pending) {
		return w.base
	}
	return w.whole
}

func (w work) upToDate(id string) bool {
	_, exists := w.whole.Graph.Task(id)
	if w.Rest == nil {
		return exists
	}
	_, left := w.Rest.Task(id)
	return exists && !left
}

// idle is the plan for work in which no task must run.
func (w work) idle(opts tierwise.PlanOptions) (*schedule.Plan, error) {
	goal, err := opts.Goal.Normalized()
	return &schedule.Plan{Version: schedule.PlanVersion, Solver: opts.Solver, Weights: goal.Weights, Optimal: true, Resume: w.Resume}, err
}
