package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Publication is an output under its real name.
type Publication struct {
	Observation
	// SetAside is where something of the user's was moved to make way for it, or "".
	SetAside string
}

// Publish makes content appear at path in one step. written is what a run last put there, if anything;
// whatever else is there is set aside. From then on the view serves the content from path, so that it
// takes up room only once. Whenever the program dies, it is in the store, at path, or both.
func (v *View) Publish(ctx context.Context, content Content, path string, written Observation) (Publication, error) {
	path, err := prepare(path)
	if err != nil {
		return Publication{}, err
	}
	p := publisher{View: v, content: content, written: written}
	p.path, err = destination(ctx, path, content, written)
	if err == nil {
		err = p.publish(ctx)
	}
	return p.done, err
}

// publisher is one call of Publish.
type publisher struct {
	*View
	content Content
	path    string
	written Observation
	done    Publication
}

func (p *publisher) publish(ctx context.Context) error {
	isUnchanged := p.written.Ref == p.content.Ref && p.written.Mode.IsDir() == p.content.Folder
	if isUnchanged && examine(ctx, p.path, p.written) == ours {
		return p.refresh()
	}
	if !p.content.Folder {
		if moved, err := p.moveOut(ctx); moved || err != nil {
			return err
		}
	}
	// The blob is a folder, is on another file system, or is itself one of the user's files.
	return p.withDraft(p.path, func(parent *os.Root, name string) error {
		if err := Extract(ctx, p.View, p.content, parent, name); err != nil {
			return err
		}
		failpoint.Step("drafted an output")
		return p.install(ctx, filepath.Join(parent.Name(), name))
	})
}

// refresh restores the attributes of content that is there already.
func (p *publisher) refresh() error {
	p.content.restoreFor(p.path, p.path, p.umask)
	p.mu.Lock()
	defer p.mu.Unlock()
	// That may have hidden an edit from the stamp, so none is kept.
	if err := p.settle(p.content.Ref, appearance{}); err != nil {
		return err
	}
	return p.release(p.content.Ref)
}

// moveOut tries to publish a file by renaming the blob itself.
func (p *publisher) moveOut(ctx context.Context) (moved bool, err error) {
	r, err := p.blobs.Get(ctx, p.content.Ref)
	if errors.Is(err, failure.ErrMissing) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := errors.Join(pour(ctx, io.Discard, r), r.Close()); err != nil {
		return false, err
	}
	if err := p.makeWay(ctx); err != nil {
		return false, err
	}
	// The lock is held from the rename to the record of it, so that a reader who misses the blob
	// finds the place.
	p.mu.Lock()
	defer p.mu.Unlock()
	blob := p.blobs.path(p.content.Ref)
	first, _ := os.Stat(blob)
	p.content.restoreFor(p.path, blob, p.umask)
	_, before, _ := lookAtOutput(blob)
	moved = os.Rename(blob, p.path) == nil
	if !moved {
		return false, nil
	}
	// An equal blob with other attributes may have been put in its stead meanwhile.
	if now, _ := os.Stat(p.path); !os.SameFile(first, now) {
		p.content.restoreFor(p.path, p.path, p.umask)
		before = appearance{}
	}
	return true, p.settle(p.content.Ref, before)
}

// install moves a finished draft into place.
func (p *publisher) install(ctx context.Context, draft string) error {
	p.content.restoreFor(p.path, draft, p.umask)
	ref := p.content.Ref
	if p.content.Folder {
		// Some file systems alter names or modes. Then only the blob can give the content back.
		seen, err := IdentifyOutput(ctx, draft, Observation{})
		if err != nil {
			return err
		}
		ref = seen.Ref
	}
	_, before, err := lookAtOutput(draft)
	if err != nil {
		return err
	}
	if err := p.makeWay(ctx); err != nil {
		return err
	}
	if err := replace(draft, p.path); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.settle(ref, before); err != nil || ref != p.content.Ref {
		return err
	}
	return p.release(ref)
}

// makeWay sets aside what is at the path, unless nothing is lost by replacing it.
func (p *publisher) makeWay(ctx context.Context) (err error) {
	whose := examine(ctx, p.path, p.written, p.content.Ref)
	if err := ctx.Err(); err != nil || whose != theirs {
		return err
	}
	p.done.SetAside, err = SetAside(p.path)
	return err
}

// settle records that the path holds ref, given how that looked before anybody else could reach it.
// The caller holds the lock.
func (p *publisher) settle(ref Ref, before appearance) error {
	failpoint.Step("renamed an output")
	info, now, err := lookAtOutput(p.path)
	if err != nil {
		return err
	}
	seen := Observation{Ref: ref, Mode: info.Mode(), Dates: now.dates, Links: archive.KeepLinks}
	// An edit sets a file's date to now. That shows, unless the date is now already.
	if now.shape == before.shape && !justNow(time.Unix(0, now.dates.Newest)) {
		seen.Stamp = now.stamp
	}
	p.places[ref] = append(p.places[ref], &place{path: p.path, last: seen})
	p.done.Observation = seen
	return nil
}

// release drops a blob that a place now holds.
func (v *View) release(ref Ref) error {
	if err := os.Remove(v.blobs.path(ref)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func prepare(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = failpoint.Write(path)
	}
	if err != nil {
		return "", err
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o777)
}

// withDraft lends build a name from which to rename to path, and then removes whatever has that
// name. It is in the store, where a crash leaves nothing in the user's sight, unless no rename can
// be made from there. The name follows from path, so that the next try clears up after this one.
func (v *View) withDraft(path string, build func(parent *os.Root, draft string) error) error {
	name, err := Sum(context.Background(), strings.NewReader(path))
	if err != nil {
		return err
	}
	draft := ".tierwise-" + string(name.Hash[:16])
	buildIn := func(dir string) error {
		parent, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer parent.Close()
		if err := archive.Remove(filepath.Join(dir, draft)); err != nil {
			return err
		}
		return errors.Join(build(parent, draft), archive.Remove(filepath.Join(dir, draft)))
	}
	// A folder that is not writable cannot be renamed to another parent either.
	if err := buildIn(v.blobs.Scratch()); !errors.Is(err, syscall.EXDEV) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return buildIn(filepath.Dir(path))
}

// replace puts draft at path. What was there may be left at draft.
func replace(draft, path string) error {
	if !exists(path) || !isFolder(path) && !isFolder(draft) {
		return os.Rename(draft, path)
	}
	if exchange(draft, path) == nil {
		return nil
	}
	// This file system cannot swap, so path is absent for a moment, though never partial.
	old := draft + "-old"
	if err := errors.Join(archive.Remove(old), os.Rename(path, old)); err != nil {
		return immovable(path, err)
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return archive.Remove(old)
}
