package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// surveyWidth is how many files are looked at, and if need be hashed, at once.
const surveyWidth = 4

// Identify is as store.Identify.
type Identify func(ctx context.Context, path string, last store.Observation) (store.Observation, error)

// Disk is the device's files.
type Disk struct {
	Identify, IdentifyOutput Identify
	// Stored reports whether the device's store has some content that is not yet under a real name.
	Stored func(store.Ref) bool
}

// look says what is at a file's name now.
func (l *Ledger) look(ctx context.Context, f *File) (store.Observation, error) {
	identify := l.disk.IdentifyOutput
	if f.Producer() == workflow.None {
		identify = l.disk.Identify
	}
	return identify(ctx, l.Graph.Workflow.DevicePath(f.Name), f.Seen.Observation)
}

// Survey looks at the files that decide whether earlier work still counts. It leaves the others to
// the run, which reads them beside its work, so a first run starts at once.
func (l *Ledger) Survey(ctx context.Context, disk Disk) error {
	files := slices.DeleteFunc(l.deciding(), func(f *File) bool { return f.surveyed })
	l.disk = disk
	observations := make([]store.Observation, len(files))
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range surveyWidth {
		group.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(files)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				f := files[i]
				seen, err := l.look(ctx, f)
				if err == nil {
					observations[i] = seen
				} else if f.Producer() == workflow.None && !errors.Is(err, fs.ErrNotExist) {
					return fmt.Errorf("reading %q: %w", f.Name, err)
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, f := range files {
		f.surveyed = true
		if observations[i].Hash != "" {
			l.Saw(f, observations[i], l.madeEarlier(f, observations[i].Ref))
			f.edited = !f.Seen.Written
		} else {
			f.Seen = state.File{}
		}
	}
	for _, t := range l.Tasks {
		if t.Result == nil {
			continue
		}
		for _, output := range t.Result.Outputs {
			if !slices.Contains(l.holders[output.Hash], l.Device) && disk.Stored(output.Ref) {
				l.Hold(output.Hash, l.Device)
			}
		}
	}
	return nil
}

// deciding lists what is read or written by the tasks that have been tried before, and whatever
// else has been seen before, since a site may hold it.
func (l *Ledger) deciding() (files []*File) {
	listed := map[*File]bool{}
	add := func(f *File) {
		if !listed[f] {
			listed[f] = true
			files = append(files, f)
		}
	}
	for i, t := range l.Tasks {
		if t.Result == nil && t.Open == nil {
			continue
		}
		for _, f := range l.Reads(int32(i)) {
			add(f)
		}
		for _, output := range l.Graph.Outputs(int32(i)) {
			add(l.Files[output])
		}
	}
	for _, f := range l.Files {
		if f.Seen.Hash != "" || f.formerInput != "" {
			add(f)
		}
	}
	return files
}

// madeEarlier reports whether ref is one of the outputs of the last result of a file's producer.
func (l *Ledger) madeEarlier(f *File, ref store.Ref) bool {
	task := f.Producer()
	if task == workflow.None || l.Tasks[task].Result == nil || f.Seen.Written && f.Seen.Ref == ref {
		return false
	}
	for _, output := range l.Tasks[task].Result.Outputs {
		if output.Ref == ref {
			return true
		}
	}
	return false
}

// Changed names the files that something else has changed since the run read or wrote them. Only
// those that are not results may be gone. It brings the stamps of the others up to date.
func (l *Ledger) Changed(ctx context.Context) (names []string) {
	for _, f := range l.Files {
		isInput := f.Producer() == workflow.None
		if f.Content == nil || !isInput && !f.Published() {
			continue
		}
		now, err := l.look(ctx, f)
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil && f.Content.Same(now.Content()):
			l.Saw(f, now, false)
		case isInput || f.Node.Result || !errors.Is(err, fs.ErrNotExist):
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names) // one task's tool may be another's input
}
