package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/failpoint"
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
// whatever else is there is set aside. From then on the folder serves the content from path, so that it takes
// up room only once. At whatever moment the program dies, the content is in the store, at path, or both.
func (f *Folder) Publish(ctx context.Context, content Content, path string, written Observation) (Publication, error) {
	if err := content.Validate(); err != nil {
		return Publication{}, err
	}
	path, err := makeParent(path)
	if err != nil {
		return Publication{}, err
	}
	p := publisher{folder: f, content: content, written: written}
	// The umask decides only the permissions of content that has none of its own.
	if content.Permissions == 0 {
		p.umask, err = f.umask()
		if err != nil {
			return Publication{}, err
		}
	}
	p.path, err = p.destination(ctx, path)
	if err != nil {
		return Publication{}, err
	}
	err = p.publish(ctx)
	return p.done, err
}

// publisher is one call of Publish.
type publisher struct {
	folder  *Folder
	umask   fs.FileMode
	content Content
	path    string
	written Observation
	done    Publication
}

// destination returns where the content is to be written. An earlier call whose answer was lost may have put
// it there already, and then what that call wrote takes the place of written.
func (p *publisher) destination(ctx context.Context, path string) (string, error) {
	target, err := symlink.Resolve(path)
	if err != nil {
		return "", err
	}
	earlier, found := p.earlierCall(ctx, target)
	if found && !p.isContent(p.written) && ownerOf(ctx, target, earlier.Observation) == ownedByRun {
		p.written = earlier.Observation
		if earlier.SetAside != "" && surelyExists(earlier.SetAside) {
			p.done.SetAside = earlier.SetAside
		}
	}
	return destinationVia(ctx, path, target, p.content, p.written), nil
}

// earlierCall returns the place that a call of Publish has recorded for the content at path.
func (p *publisher) earlierCall(ctx context.Context, path string) (_ place, found bool) {
	unlock, err := lockContent(ctx, p.content.Ref)
	if err != nil {
		return place{}, false
	}
	defer unlock()
	earlier, found := p.folder.placeAt(p.content.Ref, path)
	return earlier, found && earlier.Published && p.isContent(earlier.Observation)
}

func (p *publisher) isContent(seen Observation) bool {
	return seen.Ref == p.content.Ref && seen.Mode.IsDir() == p.content.Folder
}

func (p *publisher) publish(ctx context.Context) error {
	if p.isContent(p.written) && ownerOf(ctx, p.path, p.written) == ownedByRun {
		return p.refresh(ctx)
	}
	moved, err := p.renameStored(ctx)
	if moved || err != nil {
		return err
	}
	// The content is a packed folder, is on another file system, or is itself one of the user's files.
	return p.folder.withDraft(p.path, func(parent *os.Root, name string) error {
		if err := Extract(ctx, p.folder, p.content, parent, name); err != nil {
			return err
		}
		failpoint.Step("drafted an output")
		return p.install(ctx, filepath.Join(parent.Name(), name))
	})
}

// refresh restores the attributes of content that is there already.
func (p *publisher) refresh(ctx context.Context) error {
	info, before, err := statOutput(p.path)
	if err != nil {
		return err
	}
	hasAttributes := p.content.Attributes == Attributes{Permissions: info.Mode().Perm(), Dates: before.dates}
	if !hasAttributes || before.stamp != p.written.Stamp {
		p.content.restoreFor(p.path, p.path, p.umask)
		// Restoring the dates may have hidden an edit, so the record gets no stamp.
		before = metadata{}
	}
	return p.finish(ctx, p.content.Ref, before)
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
	return p.finish(context.WithoutCancel(ctx), ref, before)
}

// finish records a copy that is in place, and removes the stored one if the copy can stand for it.
func (p *publisher) finish(ctx context.Context, ref Ref, before metadata) error {
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.record(ref, before); err != nil {
		return err
	}
	// Only a stamp can vouch for a version.
	if ref != p.content.Ref || ref.IsVersion() && p.done.Stamp == "" {
		return nil
	}
	err = p.folder.discard(p.folder.path(ref), ref)
	if p.content.Folder {
		err = errors.Join(err, p.folder.discard(p.folder.treePath(ref), ref))
	}
	return err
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

func (p *publisher) place(seen Observation) place {
	return place{Placed: Placed{Path: p.path, Observation: seen}, Published: true, SetAside: p.done.SetAside}
}

// intent is the place to which content is about to be moved. It has no stamp, so it is hashed before it counts.
func (p *publisher) intent() place {
	seen := Observation{Ref: p.content.Ref, Links: archive.KeepLinks}
	if p.content.Folder {
		seen.Mode = fs.ModeDir
	}
	return p.place(seen)
}

// announce tells other processes, and this one after a crash, where content is about to be moved to.
func (p *publisher) announce() error {
	if !p.folder.recordsPublications() {
		return nil
	}
	return p.folder.recordPlaces(p.content.Ref, p.intent())
}

// record notes that the path now holds ref. before is the metadata of the content from before the user
// could reach it. The caller holds the content's lock.
func (p *publisher) record(ref Ref, before metadata) error {
	failpoint.Step("renamed an output")
	info, now, err := statOutput(p.path)
	if err != nil {
		return err
	}
	seen := Observation{Ref: ref, Mode: info.Mode(), Dates: now.dates, Links: archive.KeepLinks}
	// Without a stamp, the file is hashed again when it is next used.
	if now.showsEditsSince(before) {
		seen.Stamp = now.stamp
	}
	p.done.Observation = seen
	if p.folder.memory != nil {
		p.folder.memory.add(ref, p.place(seen))
	}
	if !p.folder.recordsPublications() {
		return nil
	}
	return p.folder.recordPlaces(ref, p.place(seen))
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
	if err != nil {
		return "", err
	}
	return destinationVia(ctx, path, target, content, written), nil
}

// destinationVia is destination for a path whose links are known to end at target.
func destinationVia(ctx context.Context, path, target string, content Content, written Observation) string {
	if target == path || content.Folder && isFolder(target) || ownerOf(ctx, target, written) != ownedByUser {
		return target
	}
	return path
}
