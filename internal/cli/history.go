package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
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

// runOptions also has the library's warnings printed.
func (f *historyFlags) runOptions(cmd *cobra.Command) tierwise.RunOptions {
	return tierwise.RunOptions{
		History:       f.files,
		IgnoreHistory: f.ignore,
		Notice:        func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) },
	}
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
