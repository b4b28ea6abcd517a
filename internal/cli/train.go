package cli

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/schedule"
)

type trainFlags struct {
	loadFlags
	weightFlags
	htmlFlag
	settings                                       train.Settings
	variant, reward, baseline, from, output, curve string
}

func newTrainCommand() *cobra.Command {
	f := trainFlags{settings: train.Usual()}
	cmd := &cobra.Command{
		Use:   "train [WORKFLOW...]",
		Short: "Train a model for the solver msr-gnn, on generated workflows or your own",
		Example: `  tierwise train -o model.json
  tierwise train workflow.yaml --from default --episodes 200 -o mine.json
  tierwise plan workflow.yaml --solver msr-gnn --model mine.json`,
		RunE: f.run,
	}
	f.loadFlags.register(cmd)
	f.weightFlags.register(cmd)
	f.htmlFlag.register(cmd)
	flags := cmd.Flags()
	s := &f.settings
	flags.StringVarP(&f.output, "output", "o", "model.json",
		"the model's `FILE`; FILE.checkpoint lets a stopped run go on")
	flags.StringVar(&f.curve, "curve", "", "write the learning curve to `FILE` as CSV")
	flags.StringVar(&f.from, "from", "", "start from the model in `FILE`, or with default from the shipped one")
	flags.StringVar(&f.variant, "variant", string(s.Variant), "general, or paper for the network as published")
	flags.StringVar(&f.reward, "reward", "exact", "exact, or surrogate for a second network's estimate")
	flags.StringVar(&f.baseline, "baseline", "group",
		"group for the paper's equation 19, or moving for its Algorithm 2")
	flags.Uint64Var(&s.Seed, "seed", s.Seed, "equal seeds and flags give an equal model")
	flags.IntVar(&s.Episodes, "episodes", s.Episodes, "the most updates")
	flags.IntVar(&s.Samples, "samples", s.Samples, "plans drawn for each problem")
	flags.Float64Var(&s.Rate, "rate", s.Rate, "the highest learning rate; with --from, a quarter of this by default")
	flags.Float64Var(&s.Entropy, "entropy", s.Entropy, "the weight of the policy's entropy")
	flags.BoolVar(&s.Decay, "decay", false, "let the weight of the entropy fall to 0")
	flags.BoolVar(&s.NoCurriculum, "no-curriculum", false, "train on all sizes from the start")
	return cmd
}

// either reports whether a flag has the second of its two values.
func either(flag, value, first, second string) (bool, error) {
	if value != first && value != second {
		return false, fmt.Errorf("--%s: %q is not %s or %s", flag, value, first, second)
	}
	return value == second, nil
}

// initialModel returns the model to start from, or nil for none.
func (f *trainFlags) initialModel(cmd *cobra.Command) (m *gnn.Model, err error) {
	if f.from == "" {
		return nil, nil
	}
	if !cmd.Flags().Changed("rate") {
		f.settings.Rate /= 4
	}
	if err := refuseBeside(cmd, "--from", "variant"); err != nil {
		return nil, err
	}
	if f.from == "default" {
		return gnn.Default()
	}
	return gnn.Read(f.from)
}

// source returns the problems to train on, and writes all that decides them to origin.
func (f *trainFlags) source(cmd *cobra.Command, paths []string, origin io.Writer) (train.Source, error) {
	if len(paths) == 0 {
		return train.Generated, refuseBeside(cmd, "training on generated workflows",
			"platform", "machines", "format", "time-value", "prefer", "weights")
	}
	goal, err := f.goal(schedule.Limits{})
	if err != nil {
		return nil, err
	}
	var problems []*model.Problem
	for _, path := range paths {
		project, err := f.load(cmd, path)
		if err != nil {
			return nil, err
		}
		p, err := model.Compile(project.Graph, project.Platform, goal)
		if err != nil {
			return nil, err
		}
		if p.Tasks() == 0 {
			return nil, fmt.Errorf("%s has no tasks to learn from", path)
		}
		describe(origin, goal.Weights, p)
		if goal.TimeValue != nil {
			fmt.Fprintln(origin, "time value", *goal.TimeValue)
		}
		for _, written := range []string{f.output, f.checkpoint(), f.curve, f.html} {
			if err := refuseInput(written, project); err != nil {
				return nil, err
			}
		}
		problems = append(problems, p)
	}
	return train.Own(problems, goal == schedule.Goal{}), nil
}

func (f *trainFlags) start(cmd *cobra.Command, paths []string) (*train.State, train.Source, error) {
	s := &f.settings
	origin := sha256.New()
	_, badVariant := either("variant", f.variant, string(gnn.General), string(gnn.Paper))
	surrogate, badReward := either("reward", f.reward, "exact", "surrogate")
	moving, badBaseline := either("baseline", f.baseline, "group", "moving")
	from, badModel := f.initialModel(cmd)
	source, badSource := f.source(cmd, paths, origin)
	if err := errors.Join(badVariant, badReward, badBaseline, badModel, badSource); err != nil {
		return nil, nil, err
	}
	fmt.Fprintln(origin, from)
	s.Variant = gnn.Variant(f.variant)
	s.Surrogate = surrogate
	s.MovingBaseline = moving
	s.Origin = fmt.Sprintf("%.8x", origin.Sum(nil))
	fresh, err := train.Start(*s, from)
	if err != nil {
		return nil, nil, err
	}
	state, err := train.Resume(f.checkpoint(), fresh)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, source, nil
	}
	if err != nil {
		return nil, nil, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Going on from episode %d of %s\n", state.Episode, f.checkpoint())
	return state, source, nil
}

func (f *trainFlags) checkpoint() string { return f.output + ".checkpoint" }

func (f *trainFlags) run(cmd *cobra.Command, paths []string) error {
	err := cmp.Or(
		checkDistinct(cmd, "from", "curve", "html"),
		checkDistinct(cmd, "output", "curve", "html"),
		checkWritable(cmd, "output", "curve", "html"),
	)
	if err != nil {
		return err
	}
	state, source, err := f.start(cmd, paths)
	if err != nil {
		return err
	}
	began := time.Now()
	err = state.Run(cmd.Context(), source, func(p train.Point) error {
		fmt.Fprintf(cmd.ErrOrStderr(), "episode %d of %d, stage %d: %+.1f%% against greedy-tec, after %s\n",
			p.Episode, state.Episodes, p.Stage, 100*(p.Validation-1), units.Seconds(time.Since(began).Seconds()))
		return f.saveProgress(state, p.Episode)
	})
	if cmd.Context().Err() != nil {
		saveErr := saveFile(f.checkpoint(), nil, state.Write)
		return errors.Join(errors.New("interrupted; the same command goes on from here"), saveErr)
	}
	if err != nil {
		return err
	}
	if err := saveFile(f.output, nil, state.Model().Write); err != nil {
		return err
	}
	if err := os.Remove(f.checkpoint()); err != nil {
		return err
	}
	return f.printResult(cmd.OutOrStdout(), state)
}

// saveProgress writes the curve, the page and the checkpoint. It tries each, even if another fails.
func (f *trainFlags) saveProgress(state *train.State, episode int) error {
	var curveErr error
	if f.curve != "" {
		curveErr = saveFile(f.curve, nil, func(w io.Writer) error { return report.Curve(w, state.Curve) })
	}
	pageErr := f.writePage(nil, func() *page.Page { return page.OfTraining(f.output, episode, state.Curve) })
	checkpointErr := saveFile(f.checkpoint(), nil, state.Write)
	return cmp.Or(curveErr, pageErr, checkpointErr)
}

func (f *trainFlags) printResult(out io.Writer, state *train.State) error {
	if f.json {
		return json.NewEncoder(out).Encode(struct {
			Model      string        `json:"model"`
			Episodes   int           `json:"episodes"`
			Validation float64       `json:"validation"`
			Curve      []train.Point `json:"curve"`
		}{f.output, state.Episode, state.Lowest, state.Curve})
	}
	_, err := fmt.Fprintf(out, "Wrote %s after %d episodes. "+
		"On the validation set its plans score %+.1f%% against greedy-tec; lower is better.\n",
		f.output, state.Episode, 100*(state.Lowest-1))
	return err
}
