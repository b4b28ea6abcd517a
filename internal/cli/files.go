package cli

import (
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/internal/view/report"
)

func newFilesCommand() *cobra.Command {
	var flags loadFlags
	cmd := &cobra.Command{
		Use:   "files [WORKFLOW]",
		Short: "Show each file's size, where it is, and whether it is up to date",
		Example: `  tierwise files
  tierwise files examples/logs --json`,
		Args: optionalWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error { return showFiles(cmd, &flags, workflowOrHere(args)) },
	}
	flags.registerForLastRun(cmd)
	flags.registerStartVMs(cmd)
	return cmd
}

func showFiles(cmd *cobra.Command, flags *loadFlags, path string) error {
	flags.preferLastPlatform(path)
	project, err := flags.load(cmd, path)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	access := workspace.Access{Worker: program, StartVMs: flags.startVMs, Notice: printTo(cmd), Ask: askOnTerminal(cmd)}
	files, pending, err := workspace.Inventory(cmd.Context(), project.Graph, project.Platform, access)
	if err != nil {
		return err
	}
	warnOfPending(cmd, pending)
	if !flags.json {
		return report.Files(cmd.OutOrStdout(), project.Platform, files)
	}
	return json.NewEncoder(cmd.OutOrStdout()).Encode(struct {
		Files []ledger.Stock `json:"files"`
	}{files})
}
