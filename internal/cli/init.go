package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/setup/starter"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a starter workflow, and a platform with this machine in it",
		Example: `  tierwise init
  tierwise init my-pipeline`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			folder := workflowOrHere(args)
			written, kept, err := starter.Write(folder)
			for _, path := range written {
				fmt.Fprintln(cmd.OutOrStdout(), "Wrote", path)
			}
			for _, path := range kept {
				fmt.Fprintln(cmd.OutOrStdout(), "Kept", path, "as it was")
			}
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "\nIn that folder, try 'tierwise run .'. "+
				"Then add your sites to the platform, and measure them with 'tierwise probe'.")
			return nil
		},
	}
}
