// Package cli holds the commands, as flags and wiring on top of the public API. Each command has a file of
// its name. The flags_*.go files hold the groups of flags that several commands share.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/base/terminal"
	"github.com/tierwise/tierwise/internal/site/builds"
	"github.com/tierwise/tierwise/internal/site/ssh"
)

// The help shows commands in the order in which they are added.
func init() { cobra.EnableCommandSorting = false }

// Main runs the program and returns its exit status.
func Main() int {
	if ssh.IsAskpass() {
		return ssh.Askpass()
	}
	keepHeapSmall()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for an orderly end; a second gets the default treatment.
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	root.SetErr(terminal.Stderr)
	err := root.ExecuteContext(ctx)
	if text := complaint(err); text != "" {
		fmt.Fprintln(os.Stderr, "tierwise:", text)
	}
	return exitStatusUnder(ctx, err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tierwise",
		Short: "Plan a workflow across your device, VMs and functions, and run it there",
		Long: `Tierwise decides where each task of a workflow should run, says beforehand what that
will take in time, energy and money, and then runs it there.`,
		Example: `  tierwise init
  tierwise plan .
  tierwise run . --deadline 20m`,
		Version:       builds.OwnVersion().Name,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Cobra's own flag would also take -v.
	root.Flags().Bool("version", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addCommands(root)
	root.SetHelpCommand(newHelpCommand())
	registerCompletions(root)
	return root
}

// addCommands lists the commands in the order in which the help shows them.
func addCommands(root *cobra.Command) {
	addGroup(root, "Everyday commands:",
		stopOnHangUp(takesWorkflow(newRunCommand())),
		takesWorkflow(newPlanCommand()),
		newStatusCommand(),
		stopOnHangUp(newAttachCommand()),
		stopOnHangUp(newCancelCommand()),
		stopOnHangUp(newLogsCommand()),
		stopOnHangUp(takesWorkflow(newFilesCommand())),
		newWhyCommand(),
		newReportCommand(),
		stopOnHangUp(newCleanCommand()),
	)
	addGroup(root, "Setting up:",
		newInitCommand(),
		stopOnHangUp(newProbeCommand()),
		takesWorkflow(newCheckCommand()),
		newFunctionCommand(),
	)
	addGroup(root, "Choosing a plan:",
		takesWorkflow(newTradeoffsCommand()),
		takesWorkflow(newEstimateCommand()),
	)
	addGroup(root, "For scheduling research:",
		takesWorkflow(newCompareCommand()),
		takesWorkflow(newConvertCommand()),
		newGenerateCommand(),
		newTrainCommand(),
	)
	root.AddCommand(
		newVersionCommand(),
		newCompletionCommand(),
		newWorkerCommand(),
		newHardwareCommand(),
	)
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
