package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/checker"
	"github.com/tierwise/tierwise/internal/page"
	"github.com/tierwise/tierwise/schedule"
)

// planFlags say how to come by one plan: by solving, from the menu of trade-offs, or from a file.
type planFlags struct {
	solveFlags
	weightFlags
	traceFile        string
	pick             int
	confidence       quantity
	output, planFile string
	// explain is the task to explain; only plan offers it.
	explain string
	// guarded is set where the plan is to be run, and so held to its budget.
	guarded bool
	// search is what the solver has traced.
	search page.Search
}

func (f *planFlags) register(cmd *cobra.Command) {
	f.solveFlags.register(cmd)
	flags := cmd.Flags()
	f.weightFlags.register(cmd)
	flags.StringVar(&f.traceFile, "trace", "", "write each round of a population solver to a CSV `FILE`")
	flags.Lookup("table").Usage += ", and to save it in"
	f.confidence.parse = parseConfidence
	flags.Var(&f.confidence, "confidence", "keep to the limits in this `SHARE` of runs, such as 0.9")
	flags.IntVar(&f.pick, "pick", 0, "use the plan with this `NUMBER` in the menu of tradeoffs")
	flags.StringVarP(&f.output, "output", "o", "", "save the plan to `FILE`")
	flags.StringVar(&f.planFile, "plan", "", "use the saved plan in `FILE`")
}

func (f *planFlags) planOptions() tierwise.PlanOptions {
	opts := f.solveFlags.planOptions()
	if f.confidence.value != nil {
		opts.Confidence = *f.confidence.value
	}
	return opts
}

// plan comes by a plan, and saves it where asked. It also returns the project that the plan is for.
func (f *planFlags) plan(cmd *cobra.Command, w work) (project *tierwise.Project, plan *schedule.Plan, err error) {
	switch project = w.rest(); {
	case f.planFile != "":
		project, plan, err = f.saved(cmd, w)
	case f.explain != "" && w.upToDate(f.explain):
		err = fmt.Errorf("task %q is up to date, so no plan places it; add --force to see where it would run", f.explain)
	case cmd.Flags().Changed("pick") && project.Graph != nil:
		plan, err = f.picked(cmd, project)
	default:
		plan, err = f.solve(cmd, w)
	}
	if noPlan, ok := errors.AsType[*tierwise.NoPlanError](err); ok && f.guarded && onlyGuessedTooDear(noPlan.Nearest) {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: going by guesses, no plan keeps to the budget; the run will go as far as that pays for")
		plan, err = noPlan.Nearest, nil
	}
	if err != nil {
		return nil, nil, f.showNearest(cmd, project, err)
	}
	if f.explain != "" && plan.Explanation == nil {
		if project.Graph == nil {
			return nil, nil, errors.New("--explain: the plan has no tasks")
		}
		plan.Explanation, err = project.Explain(plan, f.explain)
	}
	if err == nil && f.output != "" {
		err = saveFile(f.output, w.whole, plan.Write)
	}
	return project, plan, err
}

func (f *planFlags) solve(cmd *cobra.Command, w work) (plan *schedule.Plan, err error) {
	opts := f.planOptions()
	if opts.Goal.Weights, err = f.weights(); err != nil {
		return nil, err
	}
	if opts.Confidence > 0 && opts.Goal.Limits == (schedule.Limits{}) {
		return nil, errors.New("--confidence says how surely a limit is to hold; add --deadline, --budget or --energy-cap")
	}
	if f.traceFile != "" || f.html != "" {
		f.search.Solver = f.solver
		opts.Trace = func(r schedule.Round) { f.search.Rounds = append(f.search.Rounds, r) }
	}
	switch {
	case w.Rest == nil:
		plan, err = w.idle(opts)
	case f.explain != "":
		plan, err = w.rest().PlanAndExplain(cmd.Context(), opts, f.explain)
	default:
		plan, err = w.rest().Plan(cmd.Context(), opts)
	}
	if _, searched := errors.AsType[*tierwise.NoPlanError](err); searched || err == nil {
		err = errors.Join(err, f.saveSearch(w.whole, f.search.Rounds))
	}
	return plan, err
}

// onlyGuessedTooDear reports whether a plan rests on guessed runtimes, and passes no limit but the budget.
func onlyGuessedTooDear(nearest *schedule.Plan) bool {
	if nearest == nil || nearest.Forecast.Guessed == 0 || nearest.Forecast.Confident != nil {
		return false
	}
	others := nearest.Limits
	others.Budget = nil
	return tierwise.Passed(nearest.Figures, others) == ""
}

// refuse is an error if one of the named flags was given beside another that leaves it no part.
func refuse(cmd *cobra.Command, beside string, names ...string) error {
	for _, name := range names {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s plays no part beside %s; leave one out", name, beside)
		}
	}
	return nil
}

// picked works the menu out again, which gives the same one as long as the clock plays no part.
func (f *planFlags) picked(cmd *cobra.Command, project *tierwise.Project) (*schedule.Plan, error) {
	if err := refuse(cmd, "--pick", "prefer", "weights", "trace", "table", "confidence"); err != nil {
		return nil, err
	}
	if f.timeLimit.value != nil {
		return nil, errors.New("with --time-limit the menu differs from run to run; save it with 'tradeoffs -o FOLDER' and use --plan")
	}
	menu, err := project.Tradeoffs(cmd.Context(), f.planOptions())
	switch {
	case err != nil:
		return nil, err
	case cmd.Context().Err() != nil:
		return nil, errors.New("interrupted")
	case f.pick < 1 || f.pick > len(menu):
		return nil, fmt.Errorf("--pick: the menu runs from 1 to %d, not to %d; see it with 'tierwise tradeoffs'", len(menu), f.pick)
	}
	return menu[f.pick-1], nil
}

// saved reads a plan and holds it to the rules and to the limits given. Its figures are worked out afresh.
func (f *planFlags) saved(cmd *cobra.Command, w work) (*tierwise.Project, *schedule.Plan, error) {
	if err := refuse(cmd, "--plan", "prefer", "weights", "solver", "seed", "time-limit", "evaluations", "pick", "confidence"); err != nil {
		return nil, nil, err
	}
	plan, err := readPlan(f.planFile)
	if err != nil {
		return nil, nil, err
	}
	project, verdict, err := judgeRules(w.seenBy(plan), plan)
	if err != nil {
		return nil, nil, fmt.Errorf("%s does not fit this workflow and platform: %w; plan again", f.planFile, err)
	}
	if verdict.Confirm(plan) != nil {
		plan.Figures, plan.Reference, plan.Objective = verdict.Figures, verdict.Reference, verdict.Objective
		plan.LowerBound, plan.Optimal, plan.DeviceAlone, plan.Forecast, plan.Limits = 0, false, nil, nil, schedule.Limits{}
	}
	if plan.Explanation = nil; plan.Unmet != nil { // to give it as the plan is to accept it
		plan.Unmet, plan.Limits = nil, schedule.Limits{}
	}
	if passed := tierwise.Passed(plan.Figures, f.planOptions().Goal.Limits); passed != "" {
		return nil, nil, &tierwise.NoPlanError{Cause: f.planFile + " " + passed}
	}
	if w.seenBy(plan) == w.base && w.Rest != nil && !slices.Equal(plan.Pending, w.Graph.Workflow.Pending) {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s was made before the tasks of %q were known; planning again with its weights and limits\n", f.planFile, plan.Pending)
		plan, err = w.rest().Plan(cmd.Context(), tierwise.PlanOptions{Seed: 1, Goal: schedule.Goal{Weights: plan.Weights, Limits: f.limitsOr(plan.Limits)}})
		return w.rest(), plan, err
	}
	return project, plan, nil
}

// judgeRules holds a plan to the rules, for the part of the project that it covers.
func judgeRules(whole *tierwise.Project, plan *schedule.Plan) (*tierwise.Project, checker.Verdict, error) {
	project, err := whole.For(plan)
	if err == nil && project.Graph == nil && len(plan.Tasks)+len(plan.Transfers) > 0 {
		err = errors.New("resume: it leaves nothing to do, but the plan has tasks or transfers")
	}
	if err != nil || project.Graph == nil {
		return project, checker.Verdict{}, err
	}
	verdict, err := checker.Judge(project.Graph, project.Platform, plan)
	return project, verdict, err
}

// readPlan reads a plan. One from another tool may state no weights, and is then taken as balanced.
func readPlan(path string) (*schedule.Plan, error) {
	plan, err := schedule.ReadPlan(path)
	if err == nil && plan.Weights == (schedule.Figures{}) {
		plan.Weights, err = schedule.Prefer("balanced")
	}
	return plan, err
}
