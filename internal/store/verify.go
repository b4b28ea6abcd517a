package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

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
	err := copyContext(ctx, d, r)
	return d.ref(), err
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
