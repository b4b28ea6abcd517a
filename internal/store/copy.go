package store

import (
	"context"
	"errors"
	"io"
	"os"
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

// putFromSource calls put with a reader of the blob from offset on. If the source is at fault, it returns a
// sourceError in place of whatever put returned.
func putFromSource(ctx context.Context, ref Ref, offset int64, from Source, put func(io.Reader) error) error {
	r, start, err := openNear(ctx, from, ref, offset)
	if err != nil {
		return &sourceError{err}
	}
	defer r.Close()
	file, isFile := fileBehind(r)
	if !isFile {
		if err := skip(ctx, r, offset-start); err != nil {
			return &sourceError{err}
		}
		err := putWatching(r, put)
		if trusting, ok := from.(Rechecker); ok && errors.Is(err, failure.ErrCorrupt) {
			_ = trusting.Recheck(ctx, ref)
		}
		return err
	}
	// The target checks the hash, so a file is sent unchecked. One more byte shows whether it has grown.
	err = putWatching(io.NewSectionReader(file, offset, ref.Size-offset+1), put)
	if !errors.Is(err, failure.ErrCorrupt) {
		return err
	}
	// Reading it through its store shows whether it is to blame, and has the store remove or name it.
	if trusted, ok := r.(*trustedReader); ok {
		trusted.stamp = ""
	}
	if errSource := copyContext(ctx, io.Discard, r); errSource != nil {
		return &sourceError{errSource}
	}
	return err
}

// fileBehind returns the file that an unread reader from Get would check, if there is one.
func fileBehind(r io.Reader) (*os.File, bool) {
	switch r := r.(type) {
	case *verifier:
		file, ok := r.ReadCloser.(*os.File)
		return file, ok
	case *stampingReader:
		return r.file, true
	case *trustedReader:
		// No target can check a version.
		return r.file, !r.want.IsVersion()
	}
	return nil, false
}

// putWatching calls put with r. If reading fails, it returns that as a sourceError.
func putWatching(r io.Reader, put func(io.Reader) error) error {
	source := &sourceReader{r: r}
	err := put(source)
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
	r, start, err := openNear(ctx, from, ref, offset)
	if err != nil {
		return nil, err
	}
	if err := skip(ctx, r, offset-start); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// openNear opens a blob at offset if the source can, and otherwise at its beginning. It returns which.
func openNear(ctx context.Context, from Source, ref Ref, offset int64) (r io.ReadCloser, start int64, err error) {
	if ranged, ok := from.(Ranged); ok && offset > 0 {
		r, err = ranged.GetFrom(ctx, ref, offset)
		return r, offset, err
	}
	r, err = from.Get(ctx, ref)
	return r, 0, err
}

func skip(ctx context.Context, r io.Reader, bytes int64) error {
	return copyContext(ctx, io.Discard, io.LimitReader(r, bytes))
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
