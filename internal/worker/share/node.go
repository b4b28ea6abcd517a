package share

import (
	"cmp"
	"io/fs"
	"os"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// node is a file, folder or link of an input.
type node struct {
	// source is where it lies, and name its path within the input, which is "" for the input itself.
	source, name string
	info         fs.FileInfo
	// mode and modified are what the task is to see.
	mode     fs.FileMode
	modified time.Time
}

// list returns a file, or a folder and all that it holds. A folder comes before its entries.
func list(path string, links archive.Links) ([]node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var nodes []node
	add := func(path, name string, info fs.FileInfo) error {
		nodes = append(nodes, node{path, name, info, info.Mode().Perm(), info.ModTime()})
		return nil
	}
	err = add(path, "", info)
	if info.IsDir() {
		err = archive.Walk(path, links, add)
	}
	return nodes, err
}

// adoptAttributes gives the nodes of an original the attributes that a copy of the content would get, in a
// folder where a new one gets the permissions allowed.
func adoptAttributes(nodes []node, content store.Content, allowed fs.FileMode) {
	input := &nodes[0]
	ownerBits, newBits := fs.FileMode(0o600), fs.FileMode(0o666)
	if content.Folder {
		ownerBits = 0o700
	}
	if content.Folder || content.Executable {
		newBits = 0o777
	}
	input.mode = cmp.Or(content.Permissions.Perm(), newBits&allowed) | ownerBits
	if content.Newest == 0 {
		return
	}
	input.modified = time.Unix(0, content.Newest)
	next := content.Sequence()
	for i := 1; i < len(nodes); i++ {
		if nodes[i].info.Mode().IsRegular() {
			nodes[i].modified = next()
		}
	}
}

func (n node) pathAt(input string) string {
	if n.name == "" {
		return input
	}
	return input + "/" + n.name
}

// hasData is true of a plain file that is not empty.
func (n node) hasData() bool { return n.info.Mode().IsRegular() && n.info.Size() > 0 }
