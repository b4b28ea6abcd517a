package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// digest is a writer that works out the Ref of what it is given.
type digest struct {
	hash hash.Hash
	size int64
}

func newDigest() *digest { return &digest{hash: sha256.New()} }

func (d *digest) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return d.hash.Write(p)
}

func (d *digest) ref() Ref {
	return Ref{Hash: Hash(hex.EncodeToString(d.hash.Sum(nil))), Size: d.size}
}

// Sum reads r to its end and returns the Ref of its bytes.
func Sum(ctx context.Context, r io.Reader) (Ref, error) {
	d := newDigest()
	err := copyContext(ctx, d, io.LimitReader(r, chunkSize))
	if err == nil && d.size == chunkSize {
		err = d.readAhead(ctx, r)
	}
	return d.ref(), err
}

// chunkSize is how much of a large file is hashed at a time. A smaller file is not worth a second goroutine.
const chunkSize = 512 << 10

var chunkPool = sync.Pool{New: func() any { return bytes.NewBuffer(make([]byte, 0, chunkSize+bytes.MinRead)) }}

// readAhead hashes the rest of r, and reads the next chunks meanwhile.
func (d *digest) readAhead(ctx context.Context, r io.Reader) error {
	const chunks = 4
	free := make(chan *bytes.Buffer, chunks)
	filled := make(chan *bytes.Buffer, chunks)
	for range chunks {
		chunk := chunkPool.Get().(*bytes.Buffer)
		defer chunkPool.Put(chunk)
		free <- chunk
	}
	var hashing sync.WaitGroup
	defer hashing.Wait()
	defer close(filled)
	hashing.Go(func() {
		for chunk := range filled {
			_, _ = chunk.WriteTo(d)
			free <- chunk
		}
	})
	for ctx.Err() == nil {
		chunk := <-free
		n, err := chunk.ReadFrom(io.LimitReader(r, chunkSize))
		filled <- chunk
		if err != nil || n < chunkSize {
			return err
		}
	}
	return ctx.Err()
}

// Verify wraps r so that it fails with failure.ErrCorrupt, rather than end, unless its bytes match ref.
func Verify(ref Ref, r io.ReadCloser) io.ReadCloser {
	return &verifier{ReadCloser: r, want: ref, seen: newDigest()}
}

// verifier is a reader that hashes what passes through it, and compares that with a Ref at the end.
type verifier struct {
	io.ReadCloser
	want Ref
	seen *digest
	// onMismatch, if set, is called when the bytes are wrong. It may discard their source, and it returns
	// the error to report.
	onMismatch func() error
	err        error
}

func (v *verifier) Read(p []byte) (int, error) {
	if v.err != nil {
		return 0, v.err
	}
	n, err := v.ReadCloser.Read(p)
	_, _ = v.seen.Write(p[:n])
	tooLong := v.seen.size > v.want.Size
	wrongAtEnd := errors.Is(err, io.EOF) && !v.want.admits(v.seen.ref())
	if tooLong || wrongAtEnd {
		err = v.fail()
	}
	v.err = err
	return n, err
}

func (v *verifier) fail() error {
	if v.onMismatch != nil {
		return v.onMismatch()
	}
	return corrupt(v.want)
}

func corrupt(ref Ref) error { return fmt.Errorf("%s: %w", ref.label(), failure.ErrCorrupt) }

func missing(ref Ref) error { return fmt.Errorf("%s is %w", ref.label(), failure.ErrMissing) }
