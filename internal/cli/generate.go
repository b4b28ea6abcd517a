package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/plan/generate"
)

func newGenerateCommand() *cobra.Command {
	var opts generate.Options
	var runtime, size, output string
	var seed int64
	shapes := strings.Join(generate.Shapes(), ", ")
	cmd := &cobra.Command{
		Use:   "generate SHAPE",
		Short: "Make a workflow for study: " + shapes,
		Example: `  tierwise generate montage --tasks 79 -o montage.json
  tierwise generate bag --tasks 500 --size 0 > bag.json`,
		ValidArgs: generate.Shapes(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return fmt.Errorf("give one shape: %s", shapes)
			}
			opts.Runtime, err = units.ParseSeconds(runtime)
			if err != nil {
				return fmt.Errorf("--runtime: %w", err)
			}
			opts.Size, err = units.ParseBytes(size)
			if err != nil {
				return fmt.Errorf("--size: %w", err)
			}
			opts.Seed = uint64(seed)
			w, err := generate.Workflow(args[0], opts)
			if err != nil {
				return err
			}
			write := func(out io.Writer) error { return format.WriteWorkflow(out, w) }
			if output == "" {
				return write(cmd.OutOrStdout())
			}
			return saveFile(output, nil, write)
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&opts.Tasks, "tasks", "n", 100, "the number of tasks")
	flags.IntVar(&opts.Width, "width", 0, "tasks in a layer or a fork (default: square layers, one fork)")
	flags.StringVar(&runtime, "runtime", "10s", "the mean runtime; for montage, of a projection")
	flags.StringVar(&size, "size", "5MB", "the mean size of a file; for montage, of a projected tile")
	flags.Int64Var(&seed, "seed", 1, "seed for the random runtimes, sizes and edges")
	flags.StringVarP(&output, "output", "o", "", "write to `FILE`, not standard output")
	flags.Bool("json", true, "the workflow is always JSON")
	return cmd
}
