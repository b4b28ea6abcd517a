package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/page"
)

func newPlanCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:   "plan WORKFLOW",
		Short: "Choose where and when each task runs, and show the time, energy and cost",
		Example: `  tierwise plan examples/logs
  tierwise plan workflow.yaml -p cloud.yaml --prefer cost -o plan.json --html plan.html
  tierwise plan workflow.yaml --deadline 20m --explain 'project[a.fits]'`,
		Args: oneWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := flags.preview(cmd, args[0])
			if err != nil {
				return err
			}
			if w.whole.Platform.Path == "" && flags.options.Machines+w.Graph.Workflow.Machines == 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "No platform file was found, so this plan uses this machine alone. To add VMs or\n"+
					"functions, put a %s beside the workflow or pass -p FILE.\n\n", tierwise.PlatformFile)
			}
			project, plan, err := flags.plan(cmd, w)
			if err != nil {
				return err
			}
			err = flags.writePage(w.whole, func() *page.Page { return w.page(w.record(project, plan), flags.search) })
			return errors.Join(flags.show(cmd, project, plan), err, interrupted(cmd))
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.explain, "explain", "", "say why the `TASK` with this id is where it is, and what each other site would change")
	return cmd
}
