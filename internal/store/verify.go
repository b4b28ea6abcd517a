package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// Source is the reading side of a Store.
type Source interface {
	Get(ctx context.Context, ref Ref) (io.ReadCloser, error)
}

// Validate refuses a Ref that could not name a blob. One that passes is safe in a path or a URL.
func (r Ref) Validate() error {
	if len(r.Hash) != 2*sha256.Size || strings.Trim(string(r.Hash), "0123456789abcdef") != "" {
		return fmt.Errorf("%.80q is not a SHA-256 hash in lower-case hex", r.Hash)
	}
	if r.Size < 0 {
		return fmt.Errorf("%s has a negative size", r.label())
	}
	return nil
}

func (r Ref) label() string { return fmt.Sprintf("blob %.12s", r.Hash) }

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
	err := pour(ctx, d, r)
	return d.ref(), err
}

// Verify wraps r so that it fails with failure.ErrCorrupt, rather than end, unless its bytes match ref.
func Verify(ref Ref, r io.ReadCloser) io.ReadCloser {
	return &verifier{ReadCloser: r, want: ref, seen: newDigest()}
}

type verifier struct {
	io.ReadCloser
	want Ref
	seen *digest
	// mismatch, if set, deals with the source of bad bytes and gives the error to report.
	mismatch func() error
	err      error
}

func (v *verifier) Read(p []byte) (int, error) {
	if v.err != nil {
		return 0, v.err
	}
	n, err := v.ReadCloser.Read(p)
	_, _ = v.seen.Write(p[:n])
	if v.seen.size > v.want.Size || errors.Is(err, io.EOF) && v.seen.ref() != v.want {
		err = v.fail()
	}
	v.err = err
	return n, err
}

func (v *verifier) fail() error {
	if v.mismatch != nil {
		return v.mismatch()
	}
	return corrupt(v.want)
}

func corrupt(ref Ref) error { return fmt.Errorf("%s: %w", ref.label(), failure.ErrCorrupt) }

func missing(ref Ref) error { return fmt.Errorf("%s is %w", ref.label(), failure.ErrMissing) }

// Most files are tiny, and a fresh buffer for each would cost more than copying them.
var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// pour is io.Copy that gives up when ctx ends.
func pour(ctx context.Context, w io.Writer, r io.Reader) error {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(cancellable{ctx, w}, struct{ io.Reader }{r}, buffer[:])
	return err
}

type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
