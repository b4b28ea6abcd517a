package store

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// minResumeSize is the size below which sending a blob again costs less than asking how far it got.
const minResumeSize = 1 << 20

// Copy streams a blob from one store to another. If the target is Resumable, a large blob continues from
// where an earlier Copy was interrupted.
func Copy(ctx context.Context, ref Ref, from Source, to Store) error {
	target, ok := to.(Resumable)
	if !ok || ref.Size < minResumeSize {
		return putFromSource(ctx, ref, 0, from, func(r io.Reader) error { return to.Put(ctx, ref, r) })
	}
	for triesLeft := 2; ; triesLeft-- {
		offset, err := target.Received(ctx, ref)
		if err != nil {
			return err
		}
		putRest := func(r io.Reader) error { return target.PutFrom(ctx, ref, offset, r) }
		err = putFromSource(ctx, ref, offset, from, putRest)
		_, sourceFailed := errors.AsType[*sourceError](err)
		badPartial := offset > 0 && errors.Is(err, failure.ErrCorrupt)
		retryMayHelp := badPartial || errors.Is(err, failure.ErrOvertaken)
		if sourceFailed || !retryMayHelp || triesLeft == 0 {
			return err
		}
		if has, err := to.Has(ctx, ref); has || err != nil {
			return err
		}
	}
}

// putFromSource calls put with a reader of the blob from offset on. If reading fails, it returns a
// sourceError in place of whatever put returned.
func putFromSource(ctx context.Context, ref Ref, offset int64, from Source, put func(io.Reader) error) error {
	r, err := GetFrom(ctx, from, ref, offset)
	if err != nil {
		return &sourceError{err}
	}
	defer r.Close()
	source := &sourceReader{r: r}
	err = put(source)
	if failed := source.failed.Load(); err != nil && failed != nil {
		return failed
	}
	return err
}

// sourceError marks an error as that of the store being read, not the one being written.
type sourceError struct{ error }

func (e *sourceError) Unwrap() error { return e.error }

// sourceReader remembers a read error. The error is kept atomically, because an HTTP request may still be
// reading after it has returned.
type sourceReader struct {
	r      io.Reader
	failed atomic.Pointer[sourceError]
}

func (w *sourceReader) Read(p []byte) (int, error) {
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
	if err := copyContext(ctx, io.Discard, io.LimitReader(r, offset)); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Most files are tiny, and a fresh buffer for each would cost more than copying them.
var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// copyContext is like io.Copy, but stops when ctx ends.
func copyContext(ctx context.Context, w io.Writer, r io.Reader) error {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(contextWriter{ctx, w}, struct{ io.Reader }{r}, buffer[:])
	return err
}

type contextWriter struct {
	ctx context.Context
	w   io.Writer
}

func (c contextWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
