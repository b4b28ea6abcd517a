package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

// tuningFlags are those that only some solvers heed.
type tuningFlags struct {
	evaluations, samples             int
	slot                             quantity
	milpSolver, tableFile, modelFile string
	// rewards and model are read from their files by check.
	model   *tierwise.Model
	rewards *schedule.RewardTable
}

func registerSlot(cmd *cobra.Command, slot *quantity) {
	slot.parse = func(text string) (float64, error) {
		seconds, err := units.ParseSeconds(text)
		if err == nil && seconds == 0 {
			err = errors.New("a slot must be above 0")
		}
		return seconds, err
	}
	cmd.Flags().Var(slot, "slot", "for milp, the `TIME` in a slot (default: a twentieth of a first plan)")
}

func (f *tuningFlags) register(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.evaluations, "evaluations", 0, "the budget of a solver that searches, in plans evaluated")
	cmd.Flags().StringVar(&f.tableFile, "table", "", "for hhrl, a `FILE` with the reward table to start from")
	cmd.Flags().StringVar(&f.milpSolver, "milp-solver", "", "for milp: highs, scip or cbc (default: the first on the PATH)")
	cmd.Flags().StringVar(&f.modelFile, "model", "", "for msr-gnn, a `FILE` from 'tierwise train' in place of the shipped model")
	cmd.Flags().IntVar(&f.samples, "samples", 1, "for msr-gnn, take the best of this many plans")
	registerSlot(cmd, &f.slot)
}

func (f *tuningFlags) apply(opts *tierwise.PlanOptions) {
	opts.Evaluations = f.evaluations
	opts.MILPSolver = f.milpSolver
	opts.Rewards = f.rewards
	opts.Model = f.model
	opts.Samples = f.samples
	if f.slot.value != nil {
		opts.Slot = *f.slot.value
	}
}

// check refuses a flag that none of the solvers would heed, and reads the model and the reward table. With
// create, a table that does not exist yet is an empty one.
func (f *tuningFlags) check(cmd *cobra.Command, create bool, solvers ...string) (err error) {
	for _, name := range solvers {
		if _, err := solver.Named(name); err != nil {
			return err
		}
	}
	if err := cmp.Or(distinct(cmd, "model", "table", "trace", "output", "html"), distinct(cmd, "plan", "html"), writable(cmd, "table", "trace", "html")); err != nil {
		return err
	}
	population := slices.ContainsFunc(solvers, func(name string) bool { return solver.FamilyOf(name) == solver.Population })
	for _, flag := range []struct {
		name, needs string
		heeded      bool
	}{
		{"slot", "the solver milp", slices.Contains(solvers, "milp")},
		{"milp-solver", "the solver milp", slices.Contains(solvers, "milp")},
		{"table", "the solver hhrl", slices.Contains(solvers, "hhrl")},
		{"model", "the solver msr-gnn", slices.Contains(solvers, "msr-gnn")},
		{"samples", "the solver msr-gnn", slices.Contains(solvers, "msr-gnn")},
		{"evaluations", "a solver that searches, such as auto or ga", population || slices.Contains(solvers, solver.Default)},
		{"trace", "a population solver, such as ga or hhrl", population},
	} {
		if cmd.Flags().Changed(flag.name) && !flag.heeded {
			return fmt.Errorf("--%s plays no part without %s", flag.name, flag.needs)
		}
	}
	if cmd.Flags().Changed("evaluations") {
		if err := refuse(cmd, "--evaluations", "time-limit"); err != nil {
			return err
		}
		if f.evaluations < 1 {
			return errors.New("--evaluations: give a number above 0")
		}
	}
	if f.samples < 1 {
		return errors.New("--samples: give a number above 0")
	}
	if f.modelFile != "" && f.modelFile != "default" {
		f.model, err = tierwise.ReadModel(f.modelFile)
		if err != nil {
			return err
		}
	}
	if f.tableFile == "" {
		return nil
	}
	f.rewards, err = schedule.ReadRewardTable(f.tableFile)
	if create && errors.Is(err, fs.ErrNotExist) {
		f.rewards = &schedule.RewardTable{}
		err = nil
	}
	return err
}

// saveSearch writes what a search has traced and learned.
func (f *planFlags) saveSearch(project *tierwise.Project) (err error) {
	if !f.solves() {
		return nil
	}
	if f.traceFile != "" {
		err = saveFile(f.traceFile, project, func(w io.Writer) error { return report.Trace(w, f.search.Rounds) })
	}
	if f.rewards != nil {
		err = errors.Join(err, saveFile(f.tableFile, project, f.rewards.Write))
	}
	return err
}
