package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
)

// A partial is the beginning of a blob, kept under its hash so that a broken transfer can go on.
// It has no lock, because a writer on a stalled link would keep the lock and block its own retry.
// None is needed: writers of one partial put equal bytes at equal offsets, and each stops once the
// file has been renamed or removed.

// partialLifetime is how long a partial waits for its transfer to be taken up again.
const partialLifetime = 7 * 24 * time.Hour

func (f *Folder) partials() string { return filepath.Join(f.dir, "partial") }

func (f *Folder) partial(ref Ref) string { return filepath.Join(f.partials(), string(ref.Hash)) }

// Received implements Resumable.
func (f *Folder) Received(_ context.Context, ref Ref) (int64, error) {
	if err := ref.Validate(); err != nil {
		return 0, err
	}
	info, err := os.Stat(f.partial(ref))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if info.Size() > ref.Size {
		return 0, os.Remove(f.partial(ref))
	}
	return info.Size(), nil
}

// PutFrom implements Resumable.
func (f *Folder) PutFrom(ctx context.Context, ref Ref, offset int64, r io.Reader) error {
	if err := ref.Validate(); err != nil {
		return err
	}
	if err := os.MkdirAll(f.partials(), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.partial(ref), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	p := &partialFile{file: file}
	p.opened, err = file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	err = p.complete(ctx, ref, offset, r)
	if errClose := file.Close(); errClose != nil {
		p.unwritable = true
		err = errors.Join(err, errClose)
	}
	switch {
	case !p.stillHasName():
		return fmt.Errorf("%s: %w", ref.label(), failure.ErrOvertaken)
	case err == nil:
		return f.install(ctx, file.Name(), ref)
	case p.unwritable, errors.Is(err, failure.ErrCorrupt):
		_ = os.Remove(file.Name())
	}
	return err
}

// partialFile is a partial as one writer has it open.
type partialFile struct {
	file   *os.File
	opened fs.FileInfo
	// unwritable means that a write failed. The partial is then removed, since the disk is probably full.
	unwritable bool
}

// complete hashes the first offset bytes, and writes the rest from r.
func (p *partialFile) complete(ctx context.Context, ref Ref, offset int64, r io.Reader) error {
	if err := failpoint.Write(p.file.Name()); err != nil {
		p.unwritable = true
		return err
	}
	seen := newDigest()
	if err := copyContext(ctx, seen, io.LimitReader(p.file, offset)); err != nil {
		return err
	}
	if seen.size != offset {
		return fmt.Errorf("%s: %w", ref.label(), failure.ErrOvertaken)
	}
	return copyContext(ctx, p, &verifier{ReadCloser: io.NopCloser(r), want: ref, seen: seen})
}

func (p *partialFile) Write(bytes []byte) (int, error) {
	if !p.stillHasName() {
		return 0, failure.ErrOvertaken
	}
	n, err := p.file.Write(bytes)
	p.unwritable = err != nil
	return n, err
}

// stillHasName is false once another writer has finished or removed the partial.
func (p *partialFile) stillHasName() bool {
	now, err := os.Stat(p.file.Name())
	return err == nil && os.SameFile(p.opened, now)
}

// SweepPartials removes the partials that no transfer has come back for.
func (f *Folder) SweepPartials() error {
	entries, err := os.ReadDir(f.partials())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		info, errInfo := entry.Info()
		if errInfo == nil && time.Since(info.ModTime()) > partialLifetime {
			err = errors.Join(err, os.RemoveAll(filepath.Join(f.partials(), entry.Name())))
		}
	}
	return err
}
