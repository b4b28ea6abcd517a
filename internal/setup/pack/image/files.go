package image

import (
	"archive/tar"
	"io"
	"io/fs"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// fileTree is the names and modes in an image's file system.
type fileTree struct{ root *node }

type node struct {
	mode fs.FileMode
	// target is where a symbolic link leads.
	target   string
	children map[string]*node
}

func newFolder() *node { return &node{mode: fs.ModeDir | 0o755, children: map[string]*node{}} }

func newFileTree() fileTree { return fileTree{newFolder()} }

// apply lays a layer over the tree.
func (t fileTree) apply(layer v1.Layer) error {
	content, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer content.Close()
	// A whiteout hides only what lower layers hold, so additions wait until all are applied.
	var added []*tar.Header
	err = eachEntry(content, func(header *tar.Header, _ io.Reader) error {
		dir, name := path.Split(path.Clean("/" + header.Name))
		hidden, isWhiteout := strings.CutPrefix(name, ".wh.")
		switch {
		case hidden == ".wh..opq": // This hides all that the folder held.
			clear(t.folder(dir).children)
		case isWhiteout:
			delete(t.folder(dir).children, hidden)
		case name != "":
			added = append(added, header)
		}
		return nil
	})
	for _, header := range added {
		t.add(header)
	}
	return err
}

func (t fileTree) add(header *tar.Header) {
	dir, name := path.Split(path.Clean("/" + header.Name))
	parent := t.folder(dir)
	added := &node{mode: header.FileInfo().Mode()}
	switch header.Typeflag {
	case tar.TypeSymlink:
		added.target = header.Linkname
	case tar.TypeLink:
		if original, _ := t.find(header.Linkname); original != nil {
			added.mode = original.mode.Perm()
		}
	case tar.TypeDir:
		added.children = map[string]*node{}
		if old := parent.children[name]; old != nil && old.children != nil {
			added.children = old.children
		}
	}
	parent.children[name] = added
}

// folder returns a folder, and makes it if a layer has left it out.
func (t fileTree) folder(dir string) *node {
	if found, _ := t.find(dir); found != nil && found.children != nil {
		return found
	}
	parent, name := path.Split(path.Clean(dir))
	made := newFolder()
	t.folder(parent).children[name] = made
	return made
}

// mostLinks is how many links Linux follows in one path.
const mostLinks = 40

// find follows a path, and returns nil if it leads nowhere. public says whether every user may
// enter the folders on the way.
func (t fileTree) find(name string) (found *node, public bool) {
	trail := []*node{t.root}
	rest := strings.Split(name, "/")
	public = true
	for links := 0; len(rest) > 0; {
		step := rest[0]
		rest = rest[1:]
		next := trail[len(trail)-1].children[step]
		switch {
		case step == "" || step == ".":
		case step == "..":
			trail = trail[:max(1, len(trail)-1)]
		case next == nil || links > mostLinks:
			return nil, public
		case next.target != "":
			links++
			rest = append(strings.Split(next.target, "/"), rest...)
			if path.IsAbs(next.target) {
				trail = trail[:1]
			}
		default:
			trail = append(trail, next)
			if next.mode.IsDir() && next.mode&0o001 == 0 {
				public = false
			}
		}
	}
	return trail[len(trail)-1], public
}

func (t fileTree) has(name string) bool {
	found, _ := t.find(name)
	return found != nil
}

func (t fileTree) hasProgram(name string) bool {
	found, _ := t.find(name)
	return found != nil && found.mode.IsRegular() && found.mode&0o111 != 0
}
