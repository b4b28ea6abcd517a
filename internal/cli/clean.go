package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/workflow"
)

type cleanFlags struct {
	workspace.CleanOptions
	platform string
	json     bool
}

func newCleanCommand() *cobra.Command {
	var flags cleanFlags
	cmd := &cobra.Command{
		Use:   "clean [WORKFLOW]",
		Short: "Free the room that runs in a folder take up on every site, and stop jobs that they left",
		Long: `Clean removes the intermediate files and logs that runs in the workflow's folder have left on
this machine, on VMs and in the store. Results stay, and stay up to date.`,
		Example: `  tierwise clean
  tierwise clean examples/logs --outputs --state`,
		Args: optionalWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, workflowOrHere(args)) },
	}
	registerLastPlatform(cmd, &flags.platform)
	cmd.Flags().BoolVar(&flags.Outputs, "outputs", false, "also remove the files that runs wrote in the folder, unless they have been changed")
	cmd.Flags().BoolVar(&flags.State, "state", false, "also remove .tierwise, so that every task runs afresh")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the result as JSON")
	return cmd
}

func (f *cleanFlags) run(cmd *cobra.Command, path string) error {
	folder, name, err := workspace.Locate(path)
	if err != nil {
		return err
	}
	history, err := workspace.ReadHistory(path)
	if errors.Is(err, state.ErrNone) {
		history, err = workspace.ReadHistory(folder)
	}
	var last *state.Run
	if err == nil {
		last = history.Last
		_ = history.Close()
	} else if !errors.Is(err, state.ErrNone) {
		return err // a mistyped name must not stand for the folder around it
	}
	p, err := lastPlatform(f.platform, folder, last)
	if err != nil {
		return err
	}
	f.Notice = noticeTo(cmd)
	done, err := workspace.Clean(cmd.Context(), folder, name, p, f.CleanOptions)
	if done == nil {
		return err
	}
	if f.json {
		err = errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(done))
	} else {
		printCleaned(cmd.OutOrStdout(), done)
	}
	for _, site := range done.Sites {
		if site.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s was not freed: %s", site.Site, site.Error))
		}
	}
	return withStatus(exitFailed, err)
}

func printCleaned(out io.Writer, done *workspace.Cleaned) {
	if len(done.Sites) == 0 && !done.State {
		fmt.Fprintln(out, "Nothing has run here, so there is nothing to clean.")
	}
	for _, site := range done.Sites {
		if site.Error == "" {
			fmt.Fprintf(out, "Freed %s on %s.\n", units.Bytes(float64(site.Bytes)), site.Site)
		}
	}
	if len(done.Outputs) > 0 {
		fmt.Fprintf(out, "Removed %s.\n", report.Count(len(done.Outputs), "output"))
	}
	for _, name := range done.Kept {
		fmt.Fprintf(out, "Kept %q, which has been changed.\n", name)
	}
	if len(done.Inputs) > 0 {
		fmt.Fprintf(out, "Kept %s, which a workflow reads as input.\n", someOf(done.Inputs))
	}
	if done.State {
		fmt.Fprintf(out, "Removed %s.\n", workflow.ReservedFolder)
	}
}

// someOf names the first of some files, and counts the others.
func someOf(names []string) string {
	if len(names) == 1 {
		return strconv.Quote(names[0])
	}
	return fmt.Sprintf("%q and %s", names[0], report.Count(len(names)-1, "more file"))
}
