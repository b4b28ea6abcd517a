package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/internal/view/report"
)

type whyFlags struct {
	loadFlags
	all bool
}

func newWhyCommand() *cobra.Command {
	var flags whyFlags
	cmd := &cobra.Command{
		Use:   "why [WORKFLOW] FILE",
		Short: "Show how a file was made, back to its sources, or why it is to be made again",
		Example: `  tierwise why report.txt
  tierwise why examples/logs report.txt --json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 && len(args) != 2 {
				return fmt.Errorf("give one file, after its workflow if need be; see '%s --help'", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: completeWhyArguments,
		RunE:              flags.run,
	}
	flags.registerForLastRun(cmd)
	cmd.Flags().BoolVar(&flags.all, "all", false, "show every task and file, however many there are")
	return cmd
}

func (f *whyFlags) run(cmd *cobra.Command, args []string) error {
	path, file := args[0], args[len(args)-1]
	if len(args) == 1 {
		path = folderOfRuns(file)
	}
	path = lastIfNoDefault(path)
	f.preferLastPlatform(path)
	answer, err := tierwise.Why(cmd.Context(), path, file, f.options, f.reachingSites(cmd, tierwise.RunOptions{}))
	if err != nil {
		return err
	}
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(answer)
	}
	return report.Why(cmd.OutOrStdout(), answer, f.all)
}

// folderOfRuns is the nearest folder above a file in which anything has run, or else the working folder.
// The working folder comes first if it has a workflow.
func folderOfRuns(file string) string {
	if _, err := os.Stat(format.File(".")); err == nil || state.Exists(workspace.StateDir(".")) {
		return "."
	}
	for dir, _ := filepath.Abs(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(workspace.StateDir(dir)); err == nil && info.IsDir() {
			return dir
		}
	}
	return "."
}

// lastIfNoDefault gives, for a folder with no workflow.yaml, the workflow that last ran there.
func lastIfNoDefault(path string) string {
	if _, err := os.Stat(format.File(path)); err == nil {
		return path
	}
	history, err := workspace.ReadHistory(path)
	if err != nil {
		return path // loading reports what is wrong with it
	}
	defer history.Close()
	return filepath.Join(history.Folder, history.Last.Workflow)
}

// completeWhyArguments offers outputs. Where none fits, the shell offers files.
func completeWhyArguments(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 1 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	w := workflowToComplete(cmd, args)
	if w == nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return completeNames(typed, outputsOf(w))
}
