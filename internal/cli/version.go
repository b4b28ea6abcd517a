package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/site/builds"
)

// versionResult is what version prints with --json.
type versionResult struct {
	builds.Version
	Workers []string `json:"workers"`
}

func newVersionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Show the version, and the systems for which there is a worker",
		Example: `  tierwise version
  tierwise version --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result := versionResult{builds.OwnVersion(), []string{}}
			if program, err := os.Executable(); err == nil {
				result.Workers = builds.Available(program)
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
			}
			result.print(cmd.OutOrStdout())
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (r versionResult) print(w io.Writer) {
	fmt.Fprintln(w, "tierwise version", r.Name)
	if r.Modified {
		fmt.Fprintf(w, "commit   %s, with changes\n", r.Commit)
	} else if r.Commit != "" {
		fmt.Fprintf(w, "commit   %s\n", r.Commit)
	}
	fmt.Fprintf(w, "built    with %s for %s\n", r.Go, r.System)
	fmt.Fprintf(w, "workers  %s\n", strings.Join(r.Workers, ", "))
}
