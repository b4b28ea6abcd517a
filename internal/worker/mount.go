package worker

import (
	"cmp"
	"context"
	"errors"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker/overlay"
	"github.com/tierwise/tierwise/internal/worker/proc"
)

// errNoOverlay means that the script has not run, because it could not be given its overlay.
var errNoOverlay = errors.New("the inputs cannot be overlaid")

// prepareMount makes ready the overlay of a staged trial, if it needs one. Call remove once the outputs are stored.
func (r *Runner) prepareMount(t *trial) (remove func(), err error) {
	files := t.inputs.Overlaid()
	if len(files) == 0 {
		return func() {}, nil
	}
	view, err := r.begin(t.job.Name)
	if err != nil {
		return nil, err
	}
	t.mount = overlay.New(t.task(), string(view), files)
	return func() { r.end(view) }, nil
}

// superviseMounted is supervise within the trial's overlay, if it has one.
func (r *Runner) superviseMounted(ctx context.Context, t *trial, command proc.Command) (Result, error) {
	if t.mount == nil {
		return r.supervise(ctx, t, command)
	}
	command, err := t.mount.Wrap(command)
	if err != nil {
		return Result{Exit: -1}, errors.Join(errNoOverlay, err)
	}
	result, err := r.supervise(ctx, t, command)
	_, timedOut := errors.AsType[timeoutError](err)
	stopped := timedOut || ctx.Err() != nil || failure.KindOf(err) == failure.Unstopped
	if !t.mount.Began() && !stopped {
		return Result{Exit: -1}, errNoOverlay
	}
	errMerge := t.mount.Merge()
	return result, cmp.Or(err, errMerge)
}
