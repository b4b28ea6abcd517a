package cli

import (
	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
)

// historyFlags say what estimates are made from.
type historyFlags struct {
	files  []string
	ignore bool
}

func (f *historyFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "history", nil,
		"also learn from a `FILE`: a CSV, a trace, a report, or Snakemake benchmarks or their folder; may be repeated")
	cmd.Flags().BoolVar(&f.ignore, "no-history", false,
		"take no account of what earlier runs in the folder have measured")
}

// runOptions also has the library's warnings printed.
func (f *historyFlags) runOptions(cmd *cobra.Command) tierwise.RunOptions {
	return tierwise.RunOptions{
		History:       f.files,
		IgnoreHistory: f.ignore,
		Notice:        printTo(cmd),
	}
}
