package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/platform"
)

// loadFlags say how to read a workflow and its platform.
type loadFlags struct {
	options  tierwise.LoadOptions
	json     bool
	startVMs bool
}

func (f *loadFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	registerPlatform(cmd, &f.options.Platform)
	flags.StringVar(&f.options.Format, "format", "",
		"the workflow's format, where its content does not tell: "+strings.Join(format.Names(), ", "))
	flags.IntVar(&f.options.Machines, "machines", 0, "use `N` identical one-core machines as the platform")
	registerParams(cmd, &f.options.Set, &f.options.ParamsFiles)
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
}

// registerForLastRun is register for a command that tells of earlier runs.
func (f *loadFlags) registerForLastRun(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().Lookup("platform").Usage = lastPlatformUsage
}

func (f *loadFlags) registerStartVMs(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.startVMs, "start-vms", false,
		"start a VM, if need be, to look at the workflow's files there")
}

// preferLastPlatform is for a command that tells of earlier runs, and so needs the sites and the
// parameters that they had.
func (f *loadFlags) preferLastPlatform(path string) {
	f.options.LastParams = true
	history, err := workspace.ReadHistory(path)
	if err != nil {
		return // loading reports what is wrong with the path
	}
	defer history.Close()
	if _, err := os.Stat(history.Last.Platform); err == nil && f.options.Machines == 0 {
		f.options.Platform = cmp.Or(f.options.Platform, history.Last.Platform)
	}
}

// reachingSites adds to some options what is needed to look at files on other sites.
func (f *loadFlags) reachingSites(cmd *cobra.Command, opts tierwise.RunOptions) tierwise.RunOptions {
	opts.StartVMs = f.startVMs
	opts.Worker, _ = os.Executable() // without it, the program is looked for on the PATH
	opts.Notice = printTo(cmd)
	opts.Ask = askOnTerminal(cmd)
	return opts
}

func registerPlatform(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "platform", "p", "",
		"platform `FILE` (default: platform.yaml beside the workflow, then in your config folder)")
}

const lastPlatformUsage = "platform `FILE` (default: that of the last run)"

func registerLastPlatform(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "platform", "p", "", lastPlatformUsage)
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
	_, f.options.Arguments = splitArguments(cmd)
	f.options = f.options.ForPlan(flagValue(cmd, "plan"))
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
	return project.Preview(cmd.Context(), f.reachingSites(cmd, opts))
}

// study loads all of a project with its estimates, whatever is up to date.
func (f *loadFlags) study(cmd *cobra.Command, path string, opts tierwise.RunOptions) (*tierwise.Work, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return nil, err
	}
	return project.Study(cmd.Context(), f.reachingSites(cmd, opts))
}

// stated loads a project without looking for estimates, or for what is left of it.
func (f *loadFlags) stated(cmd *cobra.Command, path string) (*tierwise.Work, error) {
	project, err := f.load(cmd, path)
	if err != nil {
		return nil, err
	}
	work, err := project.Stated(cmd.Context(), f.reachingSites(cmd, tierwise.RunOptions{}))
	if err != nil {
		return nil, err
	}
	warnOfPending(cmd, work.Whole.Graph.Workflow.Pending)
	return work, nil
}

// printTo passes on the library's notices and warnings as they are.
func printTo(cmd *cobra.Command) func(string) {
	return func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) }
}

func warnOfPending(cmd *cobra.Command, steps []string) {
	if steps != nil {
		fmt.Fprintf(cmd.ErrOrStderr(),
			"warning: leaving out %q, whose tasks are not known until the workflow has run\n", steps)
	}
}
