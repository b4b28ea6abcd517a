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

var errStranded = &NoPlanError{Cause: "some files cannot reach the tasks that read them; make the VMs direct, link them, or add a device or a store"}

// reworded says why the solver local has no plan, if that is what err is about.
func reworded(problem *model.Problem, err error) error {
	if !errors.Is(err, list.ErrNotLocal) {
		return err
	}
	if problem.Device == model.None {
		return &NoPlanError{Cause: "the platform has no device; choose another solver"}
	}
	for task := range int32(problem.Tasks()) {
		if problem.OptionAt(task, problem.Device) == model.None {
			_, why := problem.Refusal(task, problem.Device)
			return &NoPlanError{Cause: fmt.Sprintf("task %q cannot run on the device: %s", problem.Task(task).ID, why)}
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

// apart shows a figure and the limit that it passes, with more digits where they would look equal.
func (l limit) apart(figure, most float64) (string, string) {
	a := l.show(figure)
	b := l.show(most)
	for digits := 4; a == b && digits <= 17; digits++ {
		a, b = l.plainly(figure, digits), l.plainly(most, digits)
	}
	return a, b
}

func (l limit) plainly(x float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return fmt.Sprintf(l.plain, strconv.FormatFloat(rounded, 'f', -1, 64))
}

// Passed says which of the limits a plan's figures pass, or returns "" when they keep to all.
func Passed(figures schedule.Figures, given schedule.Limits) string {
	caps := given.Caps()
	var passed []string
	for _, l := range limits {
		if l.passed(figures, caps) {
			figure, most := l.apart(*l.of(&figures), *l.of(&caps))
			passed = append(passed, fmt.Sprintf("%s %s against the %s of %s", l.verb, figure, l.name, most))
		}
	}
	return strings.Join(passed, ", and ")
}

// unmet words how a plan misses its limits, and tries to prove that every plan must: for each limit
// alone, and then for each among the plans that keep to the others.
func (pl *planner) unmet(ctx context.Context, plan *schedule.Plan) *schedule.Unmet {
	reason := "the nearest that was found " + Passed(plan.Figures, plan.Limits) + ".\n"
	caps := plan.Limits.Caps()
	none := schedule.Limits{}.Caps()
	for _, together := range []bool{false, true} {
		for _, l := range limits {
			var rates, least schedule.Figures
			others := caps
			*l.of(&rates), *l.of(&others) = 1, *l.of(&none)
			if *l.of(&caps) == *l.of(&none) || together && others == none || !together && !l.passed(plan.Figures, caps) {
				continue
			}
			if !together {
				others = none
			}
			*l.of(&least) = pl.lower(ctx, rates, others)
			switch {
			case !l.passed(least, caps):
			case together:
				return &schedule.Unmet{Proven: true, Reason: reason + "The limits are proven impossible together; loosen one."}
			default:
				floor, _ := l.apart(*l.of(&least), *l.of(&caps))
				return &schedule.Unmet{Proven: true, Reason: reason +
					fmt.Sprintf("The %s is proven impossible: every plan %s at least %s.", l.name, l.verb, floor)}
			}
		}
	}
	advice := "a longer --time-limit may find a plan"
	if pl.opts.Solver != solver.Default {
		advice = "the default solver may find a plan"
	}
	return &schedule.Unmet{Reason: reason + "That is not proven impossible; " + advice + "."}
}
