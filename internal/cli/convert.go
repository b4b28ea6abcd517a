package cli

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/schedule"
)

type convertFlags struct {
	loadFlags
	limitFlags
	weightFlags
	slot       quantity
	to, output string
}

func newConvertCommand() *cobra.Command {
	var flags convertFlags
	cmd := &cobra.Command{
		Use:   "convert WORKFLOW",
		Short: "Print a workflow in flat form without its commands, or its MILP as an LP file",
		Example: `  tierwise convert workflow.yaml > flat.json
  tierwise convert workflow.yaml -p cloud.yaml --slot 2s -o model.lp`,
		Args: oneWorkflow,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	flags.loadFlags.register(cmd)
	flags.limitFlags.register(cmd)
	flags.weightFlags.register(cmd)
	registerSlot(cmd, &flags.slot)
	cmd.Flags().StringVar(&flags.to, "to", "", "json or lp (default: lp for a file that ends in .lp, else json)")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "write to `FILE`, not standard output")
	return cmd
}

func (f *convertFlags) run(cmd *cobra.Command, path string) (err error) {
	if f.to == "" && strings.EqualFold(filepath.Ext(f.output), ".lp") {
		f.to = "lp"
	}
	opts := tierwise.PlanOptions{Goal: schedule.Goal{Limits: f.limits()}}
	switch f.to {
	case "", "json":
		err = refuse(cmd, "--to json", "slot", "prefer", "weights", "deadline", "budget", "energy-cap")
	case "lp":
		if err = refuse(cmd, "--to lp", "json"); err == nil {
			opts.Goal.Weights, err = f.weights()
		}
	default:
		err = fmt.Errorf("--to: %q is not json or lp", f.to)
	}
	if err != nil {
		return err
	}
	if f.slot.value != nil {
		opts.Slot = *f.slot.value
	}
	loaded, err := f.stated(cmd, path)
	if err != nil {
		return err
	}
	project := loaded.whole
	write := func(w io.Writer) error {
		if f.to == "lp" {
			return project.WriteMILP(w, opts)
		}
		return format.WriteWorkflow(w, project.Graph.Workflow)
	}
	if f.output == "" {
		return write(cmd.OutOrStdout())
	}
	return saveFile(f.output, project, write)
}
