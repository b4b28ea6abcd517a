package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands and flags in bash, zsh or fish",
		Long: `Print the script that completes commands, flags and their values. Save it where your shell looks
for such scripts, and open a new shell. Bash needs the package bash-completion, and zsh needs compinit.`,
		Example: `  tierwise completion bash > ~/.local/share/bash-completion/completions/tierwise
  tierwise completion zsh > "${fpath[1]}/_tierwise"
  tierwise completion fish > ~/.config/fish/completions/tierwise.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one shell: bash, zsh or fish")
			}
			root := cmd.Root()
			out := cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return fmt.Errorf("%q is not bash, zsh or fish", args[0])
		},
	}
}
