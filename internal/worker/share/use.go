package share

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker/overlay"
)

// The names within a copy's folder.
const (
	dataName    = "data"
	recordFile  = "record"
	usersFolder = "users"
)

// use is one attempt's use of one of the site's copies.
type use struct {
	copies  *copies
	key     string
	content store.Content
	// attempt is the name of the attempt's folder.
	attempt string
	// made means that the copy was made for this attempt.
	made  bool
	links []link
}

// link is the task's name for one of the copy's files.
type link struct {
	node
	path string
}

func (u *use) dir() string    { return filepath.Join(u.copies.dir, u.key) }
func (u *use) data() string   { return filepath.Join(u.dir(), dataName) }
func (u *use) record() string { return filepath.Join(u.dir(), recordFile) }
func (u *use) mark() string   { return filepath.Join(u.dir(), usersFolder, u.attempt) }

func (u *use) register(dir string) error {
	return os.WriteFile(filepath.Join(dir, usersFolder, u.attempt), nil, 0o600)
}

// make writes the copy in the folder draft, and moves that into place.
func (u *use) make(ctx context.Context, from store.Source, draft string) error {
	defer func() { _ = archive.Remove(draft) }()
	if err := os.MkdirAll(filepath.Join(draft, usersFolder), 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(draft)
	if err != nil {
		return err
	}
	defer root.Close()
	data := filepath.Join(draft, dataName)
	if err := extract(ctx, from, u.content, Target{root, data}); err != nil {
		return err
	}
	if err := errors.Join(writeFingerprint(data, filepath.Join(draft, recordFile)), u.register(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, u.dir()); !errors.Is(err, os.ErrExist) {
		return err
	}
	// There are no locks here, and another process was quicker.
	return u.register(u.dir())
}

// isIntact reports whether the copy is there and unchanged. It reads it only if a file's time of change has
// moved without our doing. That may come from a rename, or from an edit whose date was then set back.
func (u *use) isIntact(ctx context.Context) bool {
	was, now, err := u.fingerprints()
	if err != nil || now.attributes != was.attributes {
		return false
	}
	if now.changes == was.changes {
		return true
	}
	seen, err := store.IdentifyOutput(ctx, u.data(), store.Observation{})
	return err == nil && seen.Ref == u.content.Ref && now.write(u.record()) == nil
}

// looksIntact is isIntact without reading the copy.
func (u *use) looksIntact() bool {
	was, now, err := u.fingerprints()
	return err == nil && now == was
}

func (u *use) fingerprints() (was, now fingerprint, err error) {
	was, errRecord := readFingerprint(u.record())
	now, err = fingerprintOf(u.data())
	return was, now, errors.Join(errRecord, err)
}

// change calls a function that adds links to the copy's files.
func (u *use) change(ctx context.Context, addLinks func() error) error {
	defer u.copies.lock(ctx, u.key)()
	return u.relink(u.looksIntact(), addLinks)
}

// relink calls a function that adds or removes links. That moves the files' times of change, so those of an
// intact copy are recorded anew.
func (u *use) relink(intact bool, change func() error) error {
	err := change()
	if was, now, errRead := u.fingerprints(); intact && errRead == nil && now != was {
		was.changes = now.changes
		_ = was.write(u.record())
	}
	return err
}

// link is a putFunc. It copies a file that the disk will not link.
func (u *use) link(n node, path string) error {
	if err := os.Link(n.source, path); err != nil {
		return copyFile(n, path)
	}
	u.links = append(u.links, link{n, path})
	return nil
}

// unlink removes those of the task's links that are still where they were put.
func (u *use) unlink() error {
	for _, link := range u.links {
		if info, err := os.Lstat(link.path); err == nil && os.SameFile(info, link.info) {
			_ = overlay.Remove(link.path)
		}
	}
	return nil
}

// refreshAttributes opens the linked files. Without that, NFS may show for a minute the dates that they had before
// a task on another node changed them.
func (u *use) refreshAttributes() {
	for _, link := range u.links {
		if file, err := os.Open(link.source); err == nil {
			file.Close()
		}
	}
}

// fate is what became of a copy while a task used it.
type fate uint8

const (
	unchanged fate = iota
	// changedByTask means that no other task can have changed it.
	changedByTask
	changedByAny
)

// leave ends the use, and drops the copy if it has changed.
func (u *use) leave(ctx context.Context) fate {
	defer u.copies.trimLater()
	defer u.copies.lock(ctx, u.key)()
	if _, err := os.Stat(u.mark()); err != nil {
		// Another task has found it changed, and dropped it.
		return changedByAny
	}
	u.refreshAttributes()
	if u.isIntact(ctx) {
		_ = u.relink(true, u.unlink)
		_ = os.Remove(u.mark())
		return unchanged
	}
	if ctx.Err() != nil {
		// Nothing is known. The mark stays, so that no other task takes a change for its own.
		return changedByAny
	}
	// A task removes its mark only if it leaves the copy intact.
	users, _ := os.ReadDir(filepath.Dir(u.mark()))
	u.copies.drop(u.key)
	if len(users) == 1 {
		return changedByTask
	}
	return changedByAny
}
