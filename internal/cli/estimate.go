package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/report"
)

func newEstimateCommand() *cobra.Command {
	var flags struct {
		loadFlags
		historyFlags
	}
	cmd := &cobra.Command{
		Use:   "estimate WORKFLOW",
		Short: "Show what has been learned of each kind of task, and how well it fits",
		Example: `  tierwise estimate examples/logs
  tierwise estimate workflow.yaml --history trace.txt --json`,
		Args: oneWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := flags.whole(cmd, &flags.loadFlags, args[0])
			if err != nil {
				return err
			}
			if flags.json {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(w.Learned())
			}
			return report.Fits(cmd.OutOrStdout(), w.whole.Platform, w.Learned())
		},
	}
	flags.loadFlags.register(cmd)
	flags.historyFlags.register(cmd)
	return cmd
}
