package tierwise

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/schedule"
)

// NoPlanError says that the solver found no plan that meets the constraints.
type NoPlanError struct {
	Cause string
	// Nearest is the valid plan that passes the limits by least, or nil when limits are not the
	// trouble. Its Unmet field says whether they are proven impossible.
	Nearest *schedule.Plan
}

func (e *NoPlanError) Error() string { return "no plan: " + e.Cause }

var errNoRoute = &NoPlanError{Cause: "some files cannot reach the tasks that read them, or their site of delivery; " +
	"make the VMs direct, link them, or add a device or a store"}

// explainNotLocal says why the solver local has no plan, if that is what err is about.
func explainNotLocal(problem *model.Problem, err error) error {
	if !errors.Is(err, list.ErrNotLocal) {
		return err
	}
	if problem.Device == model.None {
		return &NoPlanError{Cause: "the platform has no device; choose another solver"}
	}
	for task := range int32(problem.Tasks()) {
		if problem.OptionAt(task, problem.Device) == model.None {
			_, why := problem.Refusal(task, problem.Device)
			id := problem.Task(task).ID
			return &NoPlanError{Cause: fmt.Sprintf("task %q cannot run on the device: %s", id, why)}
		}
	}
	return list.ErrNotLocal
}

// limit is one of the three limits, in words and as a way to pick its figure out.
type limit struct {
	name, verb string
	// plain is the format for a bare number of the figure.
	plain string
	show  func(float64) string
	of    func(*schedule.Figures) *float64
}

var limits = []limit{
	{"deadline", "takes", "%s s", units.Seconds, func(f *schedule.Figures) *float64 { return &f.Time }},
	{"energy cap", "uses", "%s J", units.Joules, func(f *schedule.Figures) *float64 { return &f.Energy }},
	{"budget", "costs", "$%s", units.Money, func(f *schedule.Figures) *float64 { return &f.Cost }},
}

func (l limit) passed(figures, caps schedule.Figures) bool {
	return *l.of(&figures) > *l.of(&caps)*(1+1e-9)
}

// showApart shows a figure and the limit that it passes, with more digits where they would look equal.
func (l limit) showApart(figure, most float64) (string, string) {
	a := l.show(figure)
	b := l.show(most)
	for digits := 4; a == b && digits <= 17; digits++ {
		a = l.showDigits(figure, digits)
		b = l.showDigits(most, digits)
	}
	return a, b
}

func (l limit) showDigits(x float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return fmt.Sprintf(l.plain, strconv.FormatFloat(rounded, 'f', -1, 64))
}

// Passed says which of the limits a plan's figures pass, or returns "" when they keep to all.
func Passed(figures schedule.Figures, given schedule.Limits) string {
	caps := given.Caps()
	var passed []string
	for _, l := range limits {
		if l.passed(figures, caps) {
			figure, most := l.showApart(*l.of(&figures), *l.of(&caps))
			passed = append(passed, fmt.Sprintf("%s %s against the %s of %s", l.verb, figure, l.name, most))
		}
	}
	return strings.Join(passed, ", and ")
}

// unmet says how a plan misses its limits, and tries to prove that every plan must.
func (pl *planner) unmet(ctx context.Context, plan *schedule.Plan) *schedule.Unmet {
	reason := "the nearest that was found " + Passed(plan.Figures, plan.Limits) + ".\n"
	proof := pl.proveWithoutGuesses(ctx, plan)
	if proof != "" {
		return &schedule.Unmet{Proven: true, Reason: reason + proof}
	}
	if plan.Forecast.RestsOnGuesses() {
		const text = "That goes by guessed runtimes, so it proves nothing; a run, or --history, will replace them."
		return &schedule.Unmet{Reason: reason + text}
	}
	advice := "a longer --time-limit may find a plan"
	if !pl.opts.usesBuiltIn(solver.Default) {
		advice = "the default solver may find a plan"
	}
	if pl.problem.KeepsWorkNearData() {
		advice += ". Tasks were kept near their data, because the device's down is neither stated nor measured; " +
			"give it, and they may come to the device"
	}
	if plan.Guesses > 0 {
		advice += ". Some files' sizes are guesses, which a run will replace"
	}
	return &schedule.Unmet{Reason: reason + "That is not proven impossible; " + advice + "."}
}

// proveWithoutGuesses is proveImpossible for a proof that holds however wrong the guesses are.
func (pl *planner) proveWithoutGuesses(ctx context.Context, plan *schedule.Plan) string {
	if plan.Guesses == 0 {
		return pl.proveImpossible(ctx, plan)
	}
	best, err := pl.withoutGuesses()
	if err != nil {
		return ""
	}
	prover, err := best.newPlanner(pl.opts)
	if err != nil {
		return ""
	}
	return prover.proveImpossible(ctx, plan)
}

// proveImpossible says why no plan keeps to a plan's limits, or returns "" if it finds no proof. It tries
// each limit alone, and then each among the plans that keep to the other limits.
func (pl *planner) proveImpossible(ctx context.Context, plan *schedule.Plan) string {
	caps := plan.Limits.Caps()
	uncapped := schedule.Limits{}.Caps()
	for _, l := range limits {
		if !l.passed(plan.Figures, caps) {
			continue
		}
		least := pl.leastOf(ctx, l, uncapped)
		if l.passed(least, caps) {
			floor, _ := l.showApart(*l.of(&least), *l.of(&caps))
			return fmt.Sprintf("The %s is proven impossible: every plan %s at least %s.", l.name, l.verb, floor)
		}
	}
	for _, l := range limits {
		others := caps
		*l.of(&others) = *l.of(&uncapped)
		isGiven := others != caps
		if !isGiven || others == uncapped {
			continue
		}
		least := pl.leastOf(ctx, l, others)
		if l.passed(least, caps) {
			return "The limits are proven impossible together; loosen one."
		}
	}
	return ""
}

// leastOf proves a lower bound on one limit's figure, for the plans that keep to caps. The other figures are 0.
func (pl *planner) leastOf(ctx context.Context, l limit, caps schedule.Figures) schedule.Figures {
	var rates, least schedule.Figures
	*l.of(&rates) = 1
	*l.of(&least) = pl.lowerBound(ctx, rates, caps)
	return least
}
