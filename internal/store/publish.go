package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/symlink"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Publication is an output under its real name.
type Publication struct {
	Observation
	// SetAside is where something of the user's was moved to make way for it, or "".
	SetAside string
}

// Publish makes content appear at path in one step. written is what a run last put there, if anything;
// whatever else is there is set aside. From then on the view serves the content from path, so that it takes
// up room only once. At whatever moment the program dies, the content is in the store, at path, or both.
func (v *View) Publish(ctx context.Context, content Content, path string, written Observation) (Publication, error) {
	path, err := makeParent(path)
	if err != nil {
		return Publication{}, err
	}
	p := publisher{View: v, content: content, written: written}
	p.path, err = destination(ctx, path, content, written)
	if err != nil {
		return Publication{}, err
	}
	err = p.publish(ctx)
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
	if isUnchanged && ownerOf(ctx, p.path, p.written) == ownedByRun {
		return p.refresh()
	}
	if !p.content.Folder {
		moved, err := p.renameBlob(ctx)
		if moved || err != nil {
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
	// Restoring the dates may have hidden an edit, so the record gets no stamp.
	if err := p.record(p.content.Ref, metadata{}); err != nil {
		return err
	}
	return p.removeBlob(p.content.Ref)
}

// renameBlob tries to publish a file by renaming the blob itself.
func (p *publisher) renameBlob(ctx context.Context) (moved bool, err error) {
	r, err := p.blobs.Get(ctx, p.content.Ref)
	if errors.Is(err, failure.ErrMissing) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := errors.Join(copyContext(ctx, io.Discard, r), r.Close()); err != nil {
		return false, err
	}
	if err := p.setAsideUsersFile(ctx); err != nil {
		return false, err
	}
	// The lock is held from the rename to the record of it, so that a reader who misses the blob
	// finds the published file.
	p.mu.Lock()
	defer p.mu.Unlock()
	blob := p.blobs.path(p.content.Ref)
	first, _ := os.Stat(blob)
	p.content.restoreFor(p.path, blob, p.umask)
	_, before, _ := statOutput(blob)
	moved = os.Rename(blob, p.path) == nil
	if !moved {
		return false, nil
	}
	// An equal blob with other attributes may have replaced this one just before the rename.
	if now, _ := os.Stat(p.path); !os.SameFile(first, now) {
		p.content.restoreFor(p.path, p.path, p.umask)
		before = metadata{}
	}
	return true, p.record(p.content.Ref, before)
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
	_, before, err := statOutput(draft)
	if err != nil {
		return err
	}
	if err := p.setAsideUsersFile(ctx); err != nil {
		return err
	}
	if err := replace(draft, p.path); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.record(ref, before); err != nil {
		return err
	}
	if ref != p.content.Ref {
		return nil
	}
	return p.removeBlob(ref)
}

// setAsideUsersFile sets aside what is at the path, unless nothing is lost by replacing it.
func (p *publisher) setAsideUsersFile(ctx context.Context) (err error) {
	owner := ownerOf(ctx, p.path, p.written, p.content.Ref)
	if err := ctx.Err(); err != nil || owner != ownedByUser {
		return err
	}
	p.done.SetAside, err = SetAside(p.path)
	return err
}

// record notes that the path now holds ref. before is the metadata of the content from before the user
// could reach it. The caller holds the lock.
func (p *publisher) record(ref Ref, before metadata) error {
	failpoint.Step("renamed an output")
	info, now, err := statOutput(p.path)
	if err != nil {
		return err
	}
	seen := Observation{Ref: ref, Mode: info.Mode(), Dates: now.dates, Links: archive.KeepLinks}
	// An edit sets a file's date to the present, which shows unless its date was the present already.
	// Without a stamp, the file is hashed again when it is next used.
	if now.renameStamp == before.renameStamp && !TooRecent(time.Unix(0, now.dates.Newest)) {
		seen.Stamp = now.stamp
	}
	p.userFiles[ref] = append(p.userFiles[ref], &userFile{path: p.path, last: seen})
	p.done.Observation = seen
	return nil
}

// removeBlob deletes a blob whose content a published file now holds.
func (v *View) removeBlob(ref Ref) error {
	if err := os.Remove(v.blobs.path(ref)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// makeParent makes the folder that is to hold path, and returns path in its absolute form.
func makeParent(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if err := failpoint.Write(path); err != nil {
		return "", err
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o777)
}

// destination returns where an output is to be written. If path is a link, as to a larger disk, that is the
// link's target. But if the target is a file of the user's, the file stays and the link is replaced.
func destination(ctx context.Context, path string, content Content, written Observation) (string, error) {
	target, err := symlink.Resolve(path)
	if err != nil || target == path {
		return path, err
	}
	if content.Folder && isFolder(target) {
		return target, nil
	}
	if ownerOf(ctx, target, written) != ownedByUser {
		return target, nil
	}
	return path, nil
}
