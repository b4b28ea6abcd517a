// Package preflight refuses a run whose outputs would destroy something, or each other.
package preflight

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/workflow"
)

// RequireRoom reports the outputs that cannot be written, or whose writing would harm an input, a
// tool, another output, the workflow file or one of the spared paths. It compares places on disk
// and not names, since links and .. give one place many names.
func RequireRoom(g *workflow.Graph, spared ...string) error {
	w := g.Workflow
	r := newRoom(spared, g)
	var errs errlist.List
	for _, node := range g.Files {
		if node.Producer == workflow.None {
			continue
		}
		if cause := r.admit(w.DevicePath(node.Name), node.Name); cause != "" {
			errs.Add(w.Fault(&w.Tasks[node.Producer], fmt.Sprintf("outputs: %q %s", node.Name, cause)))
		}
	}
	return errs.Err()
}

// Supplies returns a test of whether removing a path, or what it leads to, would harm one of the workflows' files, inputs
// or tools, or one of the spared paths.
func Supplies(spared []string, graphs ...*workflow.Graph) func(path string) bool {
	r := newRoom(spared, graphs...)
	return func(path string) bool {
		entry, _ := r.entry(path)
		target, err := store.Resolve(entry)
		return r.conflict(entry) != "" || err == nil && target != entry && r.conflict(target) != ""
	}
}

func newRoom(spared []string, graphs ...*workflow.Graph) *room {
	r := &room{folders: map[string]folder{}, taken: claims{}, above: claims{}, confuses: confuses}
	for _, path := range spared {
		r.protect(path, "the file", path)
	}
	for _, g := range graphs {
		r.protectSupplies(g)
	}
	return r
}

func (r *room) protectSupplies(g *workflow.Graph) {
	w := g.Workflow
	r.protect(w.Path, "the file", w.Path)
	for _, name := range w.Sources {
		r.protect(w.DevicePath(name), "the table", name)
	}
	for _, node := range g.Files {
		if node.Producer == workflow.None && g.Within(node.Name) == "" {
			r.protect(w.DevicePath(node.Name), "the input", node.Name)
		}
	}
	tools := map[string]bool{}
	for i := range w.Tasks {
		if command := w.Tasks[i].Command; command != nil {
			for _, name := range command.Tools {
				if _, inGraph := g.File(name); !inGraph && !tools[name] && g.Within(name) == "" {
					tools[name] = true
					r.protect(w.DevicePath(name), "the tool", name)
				}
			}
		}
	}
}

// room is what a run must leave alone, by paths with no links among their folders.
type room struct {
	folders map[string]folder
	// taken are the claimed paths, and above are the folders that hold them.
	taken, above claims
	confuses     func(a, b string) bool
}

// A folder is where a folder's name leads, or would once it is made.
type folder struct {
	path string
	// obstacle is something on the way there that is not a folder.
	obstacle string
}

func (r *room) folder(name string) folder {
	f, seen := r.folders[name]
	if seen {
		return f
	}
	f.path = name
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		f.path = resolved
	} else if parent := filepath.Dir(name); parent != name {
		f = r.folder(parent)
		f.path = filepath.Join(f.path, filepath.Base(name))
	}
	if info, err := os.Lstat(f.path); err == nil && !info.IsDir() {
		f.obstacle = name
	}
	r.folders[name] = f
	return f
}

// entry is a path with no links among its folders. It may be a link itself.
func (r *room) entry(path string) (entry, obstacle string) {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	parent := r.folder(filepath.Dir(path))
	return filepath.Join(parent.path, filepath.Base(path)), parent.obstacle
}

func (r *room) protect(path, role, name string) {
	if path == "" {
		return
	}
	entry, _ := r.entry(path)
	r.take(entry, role, name)
	if _, err := os.Readlink(entry); err == nil {
		if target, err := filepath.EvalSymlinks(entry); err == nil {
			r.take(target, role, name)
		}
	}
}

func (r *room) take(path, role, name string) {
	r.taken.add(claim{path, role, name})
	for dir := filepath.Dir(path); r.above.find(dir, false) == nil; dir = filepath.Dir(dir) {
		r.above.add(claim{dir, role, name})
	}
}

// admit takes a place for an output, or says why it cannot have it.
func (r *room) admit(path, name string) (cause string) {
	entry, obstacle := r.entry(path)
	if obstacle != "" {
		return fmt.Sprintf("cannot be written, because %s is not a folder; move that away, or choose another name", obstacle)
	}
	// A link under the output's name is written through, unless it leads to one of the user's files.
	target, err := store.Resolve(entry)
	if err != nil {
		return fmt.Sprintf("cannot be written: %v", err)
	}
	if info, err := os.Stat(target); err == nil && !info.IsDir() {
		target = entry
	}
	places := slices.Compact([]string{entry, target})
	for _, place := range places {
		cause = cmp.Or(r.conflict(place), r.twin(place))
		if cause != "" {
			return cause
		}
	}
	for _, place := range places {
		r.take(place, anOutput, name)
	}
	return ""
}

// twin says which other file the disk could not tell from this one, or is "".
func (r *room) twin(entry string) string {
	for _, c := range r.taken[archive.FoldName(entry)] {
		if r.confuses(c.path, entry) {
			return fmt.Sprintf("and %s %q would be one file on this disk, which ignores case or accents; rename one",
				c.role, c.name)
		}
	}
	return ""
}

// confuses reports whether the disk would take two paths that fold alike for one. They need not exist,
// so it tries their like in a new folder, as near to them as there is one.
func confuses(a, b string) bool {
	near := filepath.Dir(a)
	for _, err := os.Stat(near); err != nil && near != filepath.Dir(near); _, err = os.Stat(near) {
		near = filepath.Dir(near)
	}
	trial, err := os.MkdirTemp(near, ".tierwise-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(trial)
	a, b = filepath.Join(trial, a), filepath.Join(trial, b)
	return os.MkdirAll(a, 0o700) == nil && sameEntry(a, b)
}

// conflict says what replacing an entry would harm, or is "".
func (r *room) conflict(entry string) string {
	if c := r.taken.find(entry, false); c != nil {
		return fmt.Sprintf("would replace %s %q; choose another name", c.role, c.name)
	}
	if c := r.above.find(entry, true); c != nil {
		return fmt.Sprintf("would replace a folder that holds %s %q; choose another name", c.role, c.name)
	}
	for dir := entry; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if c := r.taken.find(dir, true); c != nil {
			return fmt.Sprintf("lies inside %s %q, and would change it; write it elsewhere, or name the files in that folder one by one", c.role, c.name)
		}
	}
	return ""
}

const anOutput = "the output"

// A claim is a path, and the file for whose sake it is kept.
type claim struct{ path, role, name string }

// claims are keyed by archive.FoldName, because some file systems ignore case.
type claims map[string][]claim

func (m claims) add(c claim) {
	key := archive.FoldName(c.path)
	m[key] = append(m[key], c)
}

// find looks a path up. With nesting, an output matches in any case.
func (m claims) find(path string, nesting bool) *claim {
	alike := m[archive.FoldName(path)]
	for i := range alike {
		// Two outputs may not exist yet, and one must never be written through a link in the other.
		if alike[i].path == path || sameEntry(alike[i].path, path) || nesting && alike[i].role == anOutput {
			return &alike[i]
		}
	}
	return nil
}

func sameEntry(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
