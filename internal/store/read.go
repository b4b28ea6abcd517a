package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// Get implements Store. A blob that proves corrupt is removed, so that it can be sent again.
func (f *Folder) Get(ctx context.Context, ref Ref) (io.ReadCloser, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	// A blob that is here needs no lock, since it can be read to its end wherever it goes.
	r, err := f.openBlob(ctx, ref)
	if !errors.Is(err, failure.ErrMissing) {
		return r, err
	}
	r, from, err := f.findAndOpen(ctx, ref)
	if err != nil || !from.Mode.IsDir() {
		return r, err
	}
	return &folderReader{ctx: ctx, folder: f, from: from, stream: r}, nil
}

func (f *Folder) findAndOpen(ctx context.Context, ref Ref) (io.ReadCloser, holder, error) {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return nil, holder{}, err
	}
	defer unlock()
	for {
		h, err := f.find(ctx, ref)
		if err != nil {
			return nil, holder{}, err
		}
		r, err := h.open(ctx, func() { f.doubt(ctx, ref) })
		if err == nil || !h.hasMoved() {
			return r, h, err
		}
	}
}

// doubt is clearStamps for a caller that holds no lock.
func (f *Folder) doubt(ctx context.Context, ref Ref) {
	if unlock, err := lockContent(ctx, ref); err == nil {
		defer unlock()
		f.clearStamps(ref)
	}
}

// open streams a holder's content. It calls changed if one of the user's files proves to hold another.
func (h *holder) open(ctx context.Context, changed func()) (io.ReadCloser, error) {
	if h.store != nil && !h.Mode.IsDir() {
		return h.store.openBlob(ctx, h.Ref)
	}
	onMismatch := func() error {
		if h.store != nil {
			h.store.discardIfSame(h.Path, h.Ref, h.info)
			return corrupt(h.Ref)
		}
		changed()
		return fmt.Errorf("%s changed during the run: %w", h.Path, failure.ErrCorrupt)
	}
	r, err := openContent(h.Path, h.Observation)
	if err != nil {
		return nil, err
	}
	if file, isFile := r.(*os.File); isFile && needsStamp(h.Ref) {
		return &trustedReader{ctx: ctx, file: file, want: h.Ref, stamp: h.Stamp, onMismatch: onMismatch}, nil
	}
	return &verifier{ReadCloser: r, want: h.Ref, seen: newDigest(), onMismatch: onMismatch}, nil
}

func (d *blobDir) openBlob(ctx context.Context, ref Ref) (io.ReadCloser, error) {
	path := d.path(ref)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(ref)
	}
	if err != nil {
		return nil, err
	}
	opened, err := file.Stat()
	if err == nil && (opened.Size() != ref.Size || ref.IsVersion() && !d.keepsVersion(path, ref, opened)) {
		err = missing(ref)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	onMismatch := func() error {
		d.discardIfSame(path, ref, opened)
		return corrupt(ref)
	}
	checked := &verifier{ReadCloser: file, want: ref, seen: newDigest(), onMismatch: onMismatch}
	if !needsStamp(ref) {
		return checked, nil
	}
	meta := fileMetadata(opened)
	switch {
	case ref.IsVersion(), meta.stamp == readStamp(path):
		return &trustedReader{ctx: ctx, file: file, want: ref, stamp: meta.stamp, onMismatch: onMismatch}, nil
	case TooRecent(meta.changed):
		return checked, nil
	}
	return &stampingReader{verifier: checked, file: file, stamp: meta.stamp}, nil
}

func hasStamp(file *os.File, stamp Hash) bool {
	info, err := file.Stat()
	return err == nil && fileMetadata(info).stamp == stamp
}

// stampingReader hashes a blob as it is read, and stamps it if it proves sound.
type stampingReader struct {
	*verifier
	file  *os.File
	stamp Hash
}

func (s *stampingReader) Read(p []byte) (int, error) {
	n, err := s.verifier.Read(p)
	if errors.Is(err, io.EOF) && hasStamp(s.file, s.stamp) {
		// If this fails, the blob is only hashed once more.
		_ = writeStamp(s.file.Name(), s.stamp)
	}
	return n, err
}

// trustedReader reads a file for which a stamp vouches. It hashes the file only if the stamp has changed by
// the end, as a mere rename makes it do.
type trustedReader struct {
	ctx        context.Context
	file       *os.File
	want       Ref
	stamp      Hash
	onMismatch func() error
	// given is a checksum of the bytes that have been read. It costs little beside a SHA-256.
	given uint32
	err   error
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (t *trustedReader) Read(p []byte) (int, error) {
	if t.err != nil {
		return 0, t.err
	}
	n, err := t.file.Read(p)
	t.given = crc32.Update(t.given, castagnoli, p[:n])
	if errors.Is(err, io.EOF) && !hasStamp(t.file, t.stamp) {
		err = cmp.Or(t.rehash(), err)
	}
	t.err = err
	return n, err
}

// rehash fails unless the file holds the content, and the same bytes as were read.
func (t *trustedReader) rehash() error {
	checksum := crc32.New(castagnoli)
	actual, err := Sum(t.ctx, io.TeeReader(io.NewSectionReader(t.file, 0, t.want.Size+1), checksum))
	if err == nil && (actual != t.want || checksum.Sum32() != t.given) {
		return t.onMismatch()
	}
	return err
}

func (t *trustedReader) Close() error { return t.file.Close() }

// folderReader packs a folder as it is read. If a tree is published meanwhile, it goes on from the new place.
type folderReader struct {
	ctx    context.Context
	folder *Folder
	from   holder
	// offset counts the bytes that have been read, and given is their checksum.
	offset int64
	given  uint32

	// mu guards stream and closed, since Close may be called to interrupt a read.
	mu     sync.Mutex
	stream io.ReadCloser
	closed bool
}

func (r *folderReader) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	r.offset += int64(n)
	r.given = crc32.Update(r.given, castagnoli, p[:n])
	hasEnded := errors.Is(err, io.EOF) || errors.Is(err, failure.ErrCorrupt)
	if err == nil || hasEnded || !r.from.hasMoved() {
		return n, err
	}
	return n, r.reopen()
}

func (r *folderReader) reopen() error {
	stream, from, err := r.folder.findAndOpen(r.ctx, r.from.Ref)
	if err != nil {
		return err
	}
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return cmp.Or(stream.Close(), fs.ErrClosed)
	}
	r.stream.Close()
	r.stream = stream
	r.mu.Unlock()
	r.from = from
	return r.skip()
}

// skip passes over what has been read already. The first stream never reached its own check, so those bytes
// must prove equal to these.
func (r *folderReader) skip() error {
	checksum := crc32.New(castagnoli)
	if err := copyContext(r.ctx, checksum, io.LimitReader(r.stream, r.offset)); err != nil {
		return err
	}
	if checksum.Sum32() != r.given {
		return corrupt(r.from.Ref)
	}
	return nil
}

func (r *folderReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.stream.Close()
}
