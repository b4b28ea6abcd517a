package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/format/limit"
)

// loadFlags say how to read a workflow and its platform.
type loadFlags struct {
	options tierwise.LoadOptions
	json    bool
}

func (f *loadFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	registerPlatform(cmd, &f.options.Platform)
	flags.StringVar(&f.options.Format, "format", "", "the workflow's format, where its content does not tell: "+strings.Join(format.Names(), ", "))
	flags.IntVar(&f.options.Machines, "machines", 0, "use `N` identical one-core machines as the platform")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
}

func registerPlatform(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "platform", "p", "", "platform `FILE` (default: platform.yaml beside the workflow, then in your config folder)")
}

func (f *loadFlags) load(cmd *cobra.Command, path string) (*tierwise.Project, error) {
	if n := f.options.Machines; cmd.Flags().Changed("machines") && (n < 1 || n > limit.Machines) {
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

// oneWorkflow is the argument rule of the commands that take a workflow.
func oneWorkflow(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one workflow: a file, a folder that holds workflow.yaml, or - for standard input; see '%s --help'", cmd.CommandPath())
	}
	return nil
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
