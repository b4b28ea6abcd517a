package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/internal/view/progress"
)

func newStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status [WORKFLOW]",
		Short: "Show how the run in a folder is going, or how the last one ended",
		Example: `  tierwise status
  tierwise status examples/logs --json`,
		Args: optionalWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error {
			var status progress.Status
			history, err := workspace.ReadHistory(workflowOrHere(args))
			if err == nil {
				defer history.Close()
				status.Run = history.Last
				status.Attempts, err = history.Unsettled()
			}
			switch {
			case err != nil && !errors.Is(err, state.ErrNone):
				return err
			case asJSON:
				return status.WriteJSON(cmd.OutOrStdout())
			}
			return status.WriteText(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

// optionalWorkflow is the argument rule of the commands that look at the working folder by default.
func optionalWorkflow(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("give one workflow, or none for the one in this folder; see '%s --help'", cmd.CommandPath())
	}
	return nil
}

func workflowOrHere(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}
