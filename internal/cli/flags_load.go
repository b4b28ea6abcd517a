package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/platform"
)

// loadFlags say how to read a workflow and its platform.
type loadFlags struct {
	options tierwise.LoadOptions
	json    bool
}

func (f *loadFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	registerPlatform(cmd, &f.options.Platform)
	flags.StringVar(&f.options.Format, "format", "",
		"the workflow's format, where its content does not tell: "+strings.Join(format.Names(), ", "))
	flags.IntVar(&f.options.Machines, "machines", 0, "use `N` identical one-core machines as the platform")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
}

func registerPlatform(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "platform", "p", "",
		"platform `FILE` (default: platform.yaml beside the workflow, then in your config folder)")
}

func registerLastPlatform(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "platform", "p", "", "platform `FILE` (default: that of the last run)")
}

// lastPlatform loads the platform that is named, else the last run's, else the one that a run would.
func lastPlatform(named, folder string, last *state.Run) (*platform.Platform, error) {
	if named == "" && last != nil {
		if _, err := os.Stat(last.Platform); err == nil {
			named = last.Platform
		}
	}
	return tierwise.LoadPlatform(folder, tierwise.LoadOptions{Platform: named})
}

func (f *loadFlags) load(cmd *cobra.Command, path string) (*tierwise.Project, error) {
	n := f.options.Machines
	if cmd.Flags().Changed("machines") && (n < 1 || n > limit.Machines) {
		return nil, fmt.Errorf("--machines: %d is not between 1 and %d", n, limit.Machines)
	}
	project, err := tierwise.Load(path, f.options)
	if err != nil {
		return nil, err
	}
	for _, warning := range project.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
	return project, nil
}

// preview loads a project and finds what a run would do of it.
func (f *loadFlags) preview(cmd *cobra.Command, path string, opts tierwise.RunOptions) (*tierwise.Work, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return nil, err
	}
	return project.Preview(cmd.Context(), opts)
}

// study loads all of a project with its estimates, whatever is up to date.
func (f *loadFlags) study(cmd *cobra.Command, path string, opts tierwise.RunOptions) (*tierwise.Work, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return nil, err
	}
	return project.Study(cmd.Context(), opts)
}

// stated loads a project without looking for estimates, or for what is left of it.
func (f *loadFlags) stated(cmd *cobra.Command, path string) (*tierwise.Work, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return nil, err
	}
	work, err := project.Stated(cmd.Context())
	if err != nil {
		return nil, err
	}
	warnOfPending(cmd, work.Whole.Graph.Workflow.Pending)
	return work, nil
}

func warnOfPending(cmd *cobra.Command, steps []string) {
	if steps != nil {
		fmt.Fprintf(cmd.ErrOrStderr(),
			"warning: leaving out %q, whose tasks are not known until the workflow has run\n", steps)
	}
}
