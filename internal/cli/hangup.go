package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise/internal/run/fleet"
)

var (
	errHungUp     = errors.New("the terminal has gone")
	errBrokenPipe = errors.New("nothing reads the output")
)

// stopOnHangUp makes a command that uses sites end as it does on Ctrl-C when its terminal or its
// reader goes away. The signals stay caught until the program ends, since they come more than once.
func stopOnHangUp(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithCancelCause(cmd.Context())
		defer cancel(nil)
		cmd.SetContext(ctx)
		go cancelOnHangUp(ctx, cancel, catch(syscall.SIGHUP), catch(syscall.SIGPIPE))
		err := run(cmd, args)
		cause := context.Cause(ctx)
		switch {
		case errors.Is(cause, errHungUp):
			return withStatus(exitHungUp, err)
		case errors.Is(cause, errBrokenPipe), isBrokenPipe(err):
			return withStatus(exitBrokenPipe, err)
		}
		return err
	}
	return cmd
}

// catch leaves a signal alone if it is ignored, as SIGHUP is under nohup.
func catch(s os.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 1)
	if !signal.Ignored(s) {
		signal.Notify(caught, s)
	}
	return caught
}

func cancelOnHangUp(ctx context.Context, cancel context.CancelCauseFunc, hangUps, brokenPipes <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangUps:
			cancel(errHungUp)
		case <-brokenPipes:
			// A broken link to a site raises this signal too. Writes to standard output report their own errors.
			if readerGone(os.Stderr) {
				cancel(errBrokenPipe)
			}
		}
	}
}

// isBrokenPipe reports whether err came of writing to a standard output that nothing reads.
func isBrokenPipe(err error) bool { return errors.Is(err, syscall.EPIPE) && readerGone(os.Stdout) }

// isOnlyBrokenPipe reports whether err needs no message, as in `tierwise logs | head`.
func isOnlyBrokenPipe(err error) bool {
	return isBrokenPipe(err) && !errors.Is(err, fleet.ErrNotStopped)
}
