package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// oneWorkflow is the argument rule of the commands that take a workflow.
func oneWorkflow(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one workflow: a file, a folder that holds workflow.yaml, or - for standard input; "+
			"see '%s --help'", cmd.CommandPath())
	}
	return nil
}

// workflowAndTargets is the argument rule of the commands that take targets after the workflow.
func workflowAndTargets(cmd *cobra.Command, args []string) error {
	return oneWorkflow(cmd, args[:min(1, len(args))])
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
