package commands

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/symlink"
	"github.com/tierwise/tierwise/workflow"
)

// names lists, once each, all that the line may name: its words, and what its patterns match.
func (l *line) names(d *disk) []string {
	names := slices.Clone(l.words)
	for _, pattern := range l.patterns {
		names = append(names, d.glob(pattern, l.number)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type entry uint8

const (
	absent entry = iota
	file
	folder
)

// disk remembers what it has looked up, since lines tend to repeat their words.
type disk struct {
	w    *workflow.Workflow
	seen map[string]entry
	// written maps the files that lines redirect to, to the first such line, and sorted lists them.
	written map[string]int
	sorted  []string
	matched map[string][]string
	// listed has the sorted names within each folder that has been read.
	listed map[string][]string
	// folders and targets map the folders and files that have been resolved to where they lead.
	folders, targets map[string]string
}

func newDisk(w *workflow.Workflow) *disk {
	return &disk{
		w: w, seen: map[string]entry{}, written: map[string]int{}, listed: map[string][]string{},
		matched: map[string][]string{}, folders: map[string]string{}, targets: map[string]string{},
	}
}

// locate returns a name's absolute path, with no links among its folders.
func (d *disk) locate(name string) string {
	if !path.IsAbs(name) {
		name = path.Join(d.resolveFolder(filepath.ToSlash(d.w.Dir)), name)
	}
	return path.Join(d.resolveFolder(path.Dir(name)), path.Base(name))
}

// resolveFolder follows links as far as the folder exists.
func (d *disk) resolveFolder(name string) string {
	if resolved, seen := d.folders[name]; seen {
		return resolved
	}
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil && path.Dir(name) != name {
		resolved = path.Join(d.resolveFolder(path.Dir(name)), path.Base(name))
	}
	d.folders[name] = filepath.ToSlash(resolved)
	return d.folders[name]
}

// target is where a located path leads: itself, unless it is a link.
func (d *disk) target(located string) string {
	if d.targets[located] == "" {
		resolved, _ := symlink.Resolve(located) // the line will fail on a link that leads nowhere
		d.targets[located] = cmp.Or(filepath.ToSlash(resolved), located)
	}
	return d.targets[located]
}

// hasContent reports whether a name is that of a file, or of a folder that is not empty.
func (d *disk) hasContent(name string) bool {
	if d.look(name) != folder {
		return d.look(name) == file
	}
	dir, err := os.Open(d.w.DevicePath(name))
	if err != nil {
		return false
	}
	defer dir.Close()
	first, _ := dir.Readdirnames(1)
	return len(first) > 0
}

// look says what lies under a name.
func (d *disk) look(name string) entry {
	found, seen := d.seen[name]
	if seen {
		return found
	}
	info, err := os.Stat(d.w.DevicePath(name))
	if err == nil && info.IsDir() {
		found = folder
	} else if err == nil && info.Mode().IsRegular() {
		found = file
	}
	d.seen[name] = found
	return found
}

// glob is what a pattern would match once the lines before that number had run.
func (d *disk) glob(pattern string, number int) []string {
	pattern = path.Clean(pattern)
	if !workflow.Inside(pattern) {
		return nil
	}
	matches, seen := d.matched[pattern]
	if !seen {
		matches = d.match(pattern)
		d.matched[pattern] = matches
	}
	return slices.DeleteFunc(slices.Clone(matches), func(name string) bool { return d.written[name] >= number })
}

// match skips hidden files as a shell does.
func (d *disk) match(pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(d.w.Dir), pattern) // a malformed pattern is plain text to a shell
	if d.sorted == nil {
		d.sorted = slices.Sorted(maps.Keys(d.written))
	}
	prefix := pattern[:max(0, strings.IndexAny(pattern, `*?[\`))]
	for _, name := range startingWith(d.sorted, prefix) {
		if fits, _ := path.Match(pattern, name); fits {
			matches = append(matches, name)
		}
	}
	return slices.DeleteFunc(matches, func(name string) bool {
		return strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(path.Base(pattern), ".")
	})
}

// list returns the sorted paths of what a located folder holds.
func (d *disk) list(located string) []string {
	paths, seen := d.listed[located]
	if seen {
		return paths
	}
	entries, _ := os.ReadDir(located) // no line can use what cannot be read
	for _, entry := range entries {
		paths = append(paths, path.Join(located, entry.Name()))
	}
	d.listed[located] = paths
	return paths
}

// withEndings lists the paths that add a dot and more to a located one.
func (d *disk) withEndings(located string) []string {
	return startingWith(d.list(path.Dir(located)), located+".")
}

func startingWith(sorted []string, prefix string) []string {
	first, _ := slices.BinarySearch(sorted, prefix)
	end := first
	for end < len(sorted) && strings.HasPrefix(sorted[end], prefix) {
		end++
	}
	return sorted[first:end]
}
