package cli

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/view/page"
	"github.com/tierwise/tierwise/internal/view/report"
)

func newEstimateCommand() *cobra.Command {
	var flags struct {
		loadFlags
		historyFlags
		htmlFlag
	}
	cmd := &cobra.Command{
		Use:   "estimate [WORKFLOW]",
		Short: "Show what has been learned of each kind of task, and how well it fits",
		Example: `  tierwise estimate examples/logs
  tierwise estimate workflow.yaml --history trace.txt --json`,
		Args: oneWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error {
			work, err := flags.study(cmd, args[0], flags.runOptions(cmd))
			if err != nil {
				return err
			}
			learned := work.Learned()
			build := func() *page.Page { return page.OfEstimates(work.Whole.Graph.Workflow.Path, learned) }
			err = flags.writePage(work.Whole, build)
			if flags.json {
				return errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(learned))
			}
			return errors.Join(err, report.Fits(cmd.OutOrStdout(), work.Whole.Platform, learned))
		},
	}
	flags.loadFlags.register(cmd)
	flags.historyFlags.register(cmd)
	flags.htmlFlag.register(cmd)
	return cmd
}
