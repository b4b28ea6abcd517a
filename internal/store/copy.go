package store

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// resumeFrom is the size below which sending a blob again costs less than asking how far it got.
const resumeFrom = 1 << 20

// Copy streams a blob from one store to another. A big one goes on from where an earlier Copy broke
// off, if the target is Resumable.
func Copy(ctx context.Context, ref Ref, from Source, to Store) error {
	target, ok := to.(Resumable)
	if !ok || ref.Size < resumeFrom {
		return feed(ctx, ref, 0, from, func(r io.Reader) error { return to.Put(ctx, ref, r) })
	}
	for triesLeft := 2; ; triesLeft-- {
		offset, err := target.Received(ctx, ref)
		if err != nil {
			return err
		}
		err = feed(ctx, ref, offset, from, func(r io.Reader) error { return target.PutFrom(ctx, ref, offset, r) })
		_, sourceFailed := errors.AsType[*sourceError](err)
		badPartial := offset > 0 && errors.Is(err, failure.ErrCorrupt)
		if sourceFailed || triesLeft == 0 || !badPartial && !errors.Is(err, failure.ErrOvertaken) {
			return err
		}
		if has, err := to.Has(ctx, ref); has || err != nil {
			return err
		}
	}
}

// feed gives put a blob from offset on. If the source fails, that is the error, whatever put made
// of it.
func feed(ctx context.Context, ref Ref, offset int64, from Source, put func(io.Reader) error) error {
	r, err := GetFrom(ctx, from, ref, offset)
	if err != nil {
		return &sourceError{err}
	}
	defer r.Close()
	source := &watchedReader{r: r}
	err = put(source)
	if failed := source.failed.Load(); err != nil && failed != nil {
		return failed
	}
	return err
}

type sourceError struct{ error }

func (e *sourceError) Unwrap() error { return e.error }

// watchedReader remembers its error. An HTTP request may still be reading it after it has returned.
type watchedReader struct {
	r      io.Reader
	failed atomic.Pointer[sourceError]
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failed.Store(&sourceError{err})
	}
	return n, err
}

// GetFrom streams a blob from offset on. A source that is not Ranged is read from the start, and so
// still finds out if its copy is corrupt.
func GetFrom(ctx context.Context, from Source, ref Ref, offset int64) (io.ReadCloser, error) {
	if offset == 0 {
		return from.Get(ctx, ref)
	}
	if ranged, ok := from.(Ranged); ok {
		return ranged.GetFrom(ctx, ref, offset)
	}
	r, err := from.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	if err := pour(ctx, io.Discard, io.LimitReader(r, offset)); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}
