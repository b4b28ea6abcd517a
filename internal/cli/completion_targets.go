package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/format/target"
	"github.com/tierwise/tierwise/workflow"
)

// completeTargets leaves the workflow to the shell, and then offers its steps and outputs. It offers tasks
// once a bracket has been typed.
func completeTargets(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	if strings.Contains(typed, "[") {
		return completeTasks(cmd, args, typed)
	}
	w := workflowToComplete(cmd, args)
	if w == nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return completeNames(typed, append(target.Steps(w), outputsOf(w)...))
}

func outputsOf(w *workflow.Workflow) (names []string) {
	for i := range w.Tasks {
		names = append(names, w.Tasks[i].Outputs...)
	}
	return names
}

// completeNames goes one folder at a time, as a shell does. Where no name fits, the shell offers files.
func completeNames(typed string, names []string) ([]string, cobra.ShellCompDirective) {
	names = startingWith(typed, names)
	directive := cobra.ShellCompDirectiveDefault
	for i, name := range names {
		if slash := strings.IndexByte(name[len(typed):], '/'); slash >= 0 {
			names[i] = name[:len(typed)+slash+1]
			directive = cobra.ShellCompDirectiveNoSpace
		}
	}
	slices.Sort(names)
	return slices.Compact(names), directive
}
