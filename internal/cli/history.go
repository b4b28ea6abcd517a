package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/format/history"
	"github.com/tierwise/tierwise/internal/workspace"
)

// historyFlags say what estimates are made from.
type historyFlags struct {
	files  []string
	ignore bool
}

func (f *historyFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "history", nil, "also learn from a CSV, WfFormat or Nextflow trace `FILE`; may be repeated")
	cmd.Flags().BoolVar(&f.ignore, "no-history", false, "take no account of what earlier runs in the folder have measured")
}

// with reads the files into the options.
func (f *historyFlags) with(cmd *cobra.Command, opts workspace.Options) (workspace.Options, error) {
	opts.IgnoreHistory = f.ignore
	for _, path := range f.files {
		records, warnings, err := history.Read(path)
		if err != nil {
			return opts, err
		}
		for _, warning := range warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
		}
		opts.Records = append(opts.Records, records...)
	}
	return opts, nil
}

// whole loads all of a project with its estimates, whatever is up to date.
func (f *historyFlags) whole(cmd *cobra.Command, load *loadFlags, path string) (work, error) {
	opts, err := f.with(cmd, workspace.Options{Whole: true})
	if err != nil {
		return work{}, err
	}
	return load.preview(cmd, path, opts)
}

// parseConfidence takes 0.9, 90% or 90.
func parseConfidence(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	level, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent || level > 1 {
		level /= 100
	}
	if err != nil || !(0.5 <= level && level < 1) {
		return 0, errors.New("give a share from 0.5 to below 1, such as 0.9 or 90%")
	}
	return level, nil
}
