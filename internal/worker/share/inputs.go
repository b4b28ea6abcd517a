package share

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker/overlay"
)

// Inputs are those of one attempt. Release them before the attempt's folder is removed.
type Inputs struct {
	site *Site
	task Task
	way  Way
	// attempt is the folder above the task's.
	attempt string

	// overlaid are the files that are left to the overlay, by name.
	overlaid  map[string]overlay.File
	originals []*original
	uses      []*use
	signs     signs
	// paths are those of all the inputs.
	paths map[string]bool
	// compressed reads the task's scripts when it is first called.
	compressed func() *compressed
}

// Begin returns the inputs of an attempt, none of which is there yet.
func (s *Site) Begin(task Task, way Way, attempt string) *Inputs {
	readScripts := func() *compressed { return findCompressed(append(task.SmallFiles(), task.Script)) }
	return &Inputs{
		site: s, task: task, way: way, attempt: attempt,
		overlaid: map[string]overlay.File{}, paths: map[string]bool{},
		compressed: sync.OnceValue(readScripts),
	}
}

// Put makes an input, with its attributes. If something is there already, the error is an fs.ErrExist.
func (in *Inputs) Put(ctx context.Context, from store.Source, content store.Content, to Target) error {
	if _, taken := in.overlaid[in.nameOf(to.Path)]; taken {
		return fs.ErrExist
	}
	in.paths[to.Path] = true
	local, isLocal := from.(store.Local)
	if !isLocal || !in.task.isLarge(in.site) || content.Size < in.site.MinFile {
		return extract(ctx, from, content, to)
	}
	if _, err := os.Lstat(to.Path); err == nil {
		return fs.ErrExist
	}
	// A stored output can be moved to its real name at any moment, and is then found there.
	const tries = 2
	for range tries {
		err := in.putOriginal(ctx, local, content, to)
		if errors.Is(err, errUnusable) {
			break
		}
		if !errors.Is(err, errOriginalChanged) {
			return err
		}
	}
	if !in.canLink(content, to.Path) {
		return extract(ctx, from, content, to)
	}
	return in.putLinks(ctx, from, content, to.Path)
}

func (in *Inputs) canLink(content store.Content, path string) bool {
	// Two names of one file would not behave as two copies.
	key := keyOf(content)
	isLinkedAlready := slices.ContainsFunc(in.uses, func(u *use) bool { return u.key == key })
	return in.way != Private && !isLinkedAlready && datesShowEdits(in.attempt) && !in.mayBeCompressed(path)
}

func (in *Inputs) mayBeCompressed(path string) bool {
	return in.compressed().mayInclude(in.nameOf(path))
}

func (in *Inputs) nameOf(path string) string { return strings.TrimPrefix(path, in.attempt+"/") }

func extract(ctx context.Context, from store.Source, content store.Content, to Target) error {
	if err := store.Extract(ctx, from, content, to.Parent, filepath.Base(to.Path)); err != nil {
		return err
	}
	content.RestoreForTask(to.Path)
	return nil
}

// After either of these errors, putOriginal has left nothing.
var (
	errUnusable        = errors.New("the original can be neither cloned nor overlaid")
	errOriginalChanged = errors.New("the original has been moved or changed")
)

// putOriginal clones or overlays an input where it lies.
func (in *Inputs) putOriginal(ctx context.Context, from store.Local, content store.Content, to Target) error {
	o := locate(ctx, from, content)
	if o == nil {
		return errUnusable
	}
	nodes, err := list(o.Path, o.Links)
	if err != nil {
		return errOriginalChanged
	}
	// A new folder shows what the umask allows.
	parent, err := os.Stat(filepath.Dir(to.Path))
	if err != nil {
		return err
	}
	adoptAttributes(nodes, o.content, parent.Mode())
	switch {
	case canClone(nodes, to.Path):
		err = place(ctx, nodes, to.Path, cloneOrCopy)
		if err == nil && !o.unchanged(ctx) {
			err = errOriginalChanged
		}
	case in.canOverlay(nodes):
		err = place(ctx, nodes, to.Path, in.overlayOn(nodes[0]))
		if err == nil {
			in.addOverlaid(o)
		}
	default:
		return errUnusable
	}
	if !errors.Is(err, errOriginalChanged) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return cmp.Or(ctx.Err(), in.Remove(to), errOriginalChanged)
}

// maxHeld bounds the originals that one task has the worker keep open.
const maxHeld = 32

func (in *Inputs) addOverlaid(o *original) {
	if len(in.originals) < maxHeld {
		o.hold()
	}
	in.originals = append(in.originals, o)
}

func (in *Inputs) canOverlay(nodes []node) bool {
	return in.way == Overlaid && !slices.ContainsFunc(nodes, func(n node) bool {
		return in.site.noOverlay.has(obstacle{device: deviceOf(n.info)})
	})
}

// overlayOn returns the function that leaves the files of an input to the overlay.
func (in *Inputs) overlayOn(input node) putFunc {
	return func(n node, path string) error {
		// A layer takes in neither what its links lead to, nor what is mounted within it.
		layer := filepath.Dir(n.source)
		isWithin := pathset.Holds(input.source, layer)
		if isWithin && deviceOf(n.info) == deviceOf(input.info) {
			layer = input.source
		}
		// A placeholder takes longer than the rest, so there is one only if the worker may look for the file.
		isSought := n.name == "" || n.mode&0o100 != 0 || strings.HasSuffix(n.name, ".sif")
		file := overlay.File{
			Name: in.nameOf(path), Source: n.source, Layer: layer,
			Size: n.info.Size(), Mode: n.mode, Modified: n.modified, Placeholder: isSought,
			Pinned: n.name == "",
		}
		in.overlaid[file.Name] = file
		if !file.Placeholder {
			return nil
		}
		return n.createEmpty(path)
	}
}

// putLinks makes an input from the site's copy of it.
func (in *Inputs) putLinks(ctx context.Context, from store.Source, content store.Content, path string) error {
	u, err := in.site.copies.join(ctx, from, content, in.attempt)
	if err != nil {
		return err
	}
	in.uses = append(in.uses, u)
	return u.change(ctx, func() error {
		nodes, err := list(u.data(), archive.KeepLinks)
		if err != nil {
			return err
		}
		minLinked := in.site.minLinked(nodes)
		return place(ctx, nodes, path, func(n node, path string) error {
			if n.info.Size() < minLinked || in.mayBeCompressed(path) {
				return copyFile(n, path)
			}
			return u.link(n, path)
		})
	})
}

// Remove removes what has been put at or below a path, so that something else can take its place.
func (in *Inputs) Remove(to Target) error {
	outer := in.nameOf(to.Path)
	maps.DeleteFunc(in.overlaid, func(name string, _ overlay.File) bool { return pathset.Holds(outer, name) })
	err := to.Parent.RemoveAll(filepath.Base(to.Path))
	if errors.Is(err, fs.ErrPermission) {
		// It may hold a read-only folder. Its own parent has been opened within the task's folder.
		return archive.Remove(to.Path)
	}
	return err
}

// Staged is called once all the inputs are there. By then the copies that this task needs are in use, and so
// are safe when others make room.
func (in *Inputs) Staged() {
	if slices.ContainsFunc(in.uses, func(u *use) bool { return u.made }) {
		in.site.copies.trim(spareBytes)
	}
}

// Overlaid returns the files that the task can read only through an overlay.
func (in *Inputs) Overlaid() []overlay.File { return slices.Collect(maps.Values(in.overlaid)) }

// OverlayFailed has later tasks go without an overlay on the same file systems, or in the same image.
func (in *Inputs) OverlayFailed() {
	if in.task.Image != "" {
		in.site.noOverlay.add(obstacle{image: in.task.Image})
		return
	}
	devices := map[uint64]bool{}
	for _, file := range in.overlaid {
		info, err := os.Stat(file.Source)
		if err != nil {
			// The file has been moved, which says nothing of the next task's.
			return
		}
		devices[deviceOf(info)] = true
	}
	for device := range devices {
		in.site.noOverlay.add(obstacle{device: device})
	}
}

// Linked reports whether some input is a link to the site's copy.
func (in *Inputs) Linked() bool {
	return slices.ContainsFunc(in.uses, func(u *use) bool { return len(u.links) > 0 })
}

// Release ends the use of the inputs, once the outputs have been read. It reports whether they were as good as
// private: that is, whether nobody but the task itself can have changed them.
func (in *Inputs) Release(ctx context.Context, failed bool) (sound bool) {
	sound = true
	for _, u := range in.uses {
		switch u.leave(ctx) {
		case changedByTask:
			in.site.KeepPrivate(in.task.Step)
		case changedByAny:
			sound = false
		}
	}
	for _, o := range in.originals {
		// An overlay cannot be mounted on an original that has just been moved.
		_, errPath := os.Stat(o.Path)
		mayBeLost := failed && errPath != nil
		sound = sound && !mayBeLost && o.unchanged(ctx)
		o.release()
	}
	return sound
}
