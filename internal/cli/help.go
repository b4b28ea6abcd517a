package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// newHelpCommand replaces Cobra's, which has no example and exits with 0 for an unknown command.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Show a command's flags and examples",
		Example: `  tierwise help run
  tierwise help function package lambda`,
		ValidArgsFunction: completeHelpTopics,
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, err := helpTopic(cmd, args)
			if err != nil {
				return err
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

func helpTopic(help *cobra.Command, args []string) (*cobra.Command, error) {
	topic, rest, err := help.Root().Find(args)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("there is no command %q; see '%s --help'", strings.Join(args, " "), topic.CommandPath())
	}
	return topic, err
}

func completeHelpTopics(help *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	topic, err := helpTopic(help, args)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []string
	for _, sub := range topic.Commands() {
		if sub.IsAvailableCommand() && strings.HasPrefix(sub.Name(), typed) {
			names = append(names, cobra.CompletionWithDesc(sub.Name(), sub.Short))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
