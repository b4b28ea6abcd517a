package store

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// Content is a file or a folder, apart from its name. Compare two with Same.
type Content struct {
	Ref
	Executable bool `json:"executable,omitempty"`
	// Folder means that the blob is a folder, packed so that equal folders hash alike.
	Folder bool `json:"folder,omitempty"`
	Attributes
}

// Attributes travel with content, but a change in them is no reason to run a task again.
type Attributes struct {
	// Permissions are 0 if unknown.
	Permissions fs.FileMode `json:"permissions,omitempty"`
	// Group is set only if a task chose one.
	Group string `json:"group,omitempty"`
	archive.Dates
}

// Same reports whether two contents are equal but for their attributes.
func (c Content) Same(other Content) bool {
	c.Attributes = other.Attributes
	return c == other
}

func newContent(ref Ref, mode fs.FileMode, dates archive.Dates) Content {
	return Content{
		Ref: ref, Folder: mode.IsDir(), Executable: !mode.IsDir() && mode&0o100 != 0,
		Attributes: Attributes{Permissions: mode.Perm(), Dates: dates},
	}
}

// Describe returns the Content of an output that a task has written in its folder, with the Ref left empty.
func Describe(path string, info fs.FileInfo, taskFolder string) (Content, error) {
	seen, err := readMetadata(path, info, archive.FollowLinks)
	content := newContent(Ref{}, info.Mode(), seen.dates)
	content.Group = chosenGroup(info, taskFolder)
	return content, err
}

// RestoreForTask gives a task's copy of an input its attributes. The task may change its copy.
func (c Content) RestoreForTask(path string) {
	if c.Permissions != 0 {
		ownerBits := fs.FileMode(0o600)
		if c.Folder {
			ownerBits = 0o700
		}
		_ = os.Chmod(path, c.Permissions.Perm()|ownerBits)
	}
	c.Restore(path, c.Folder)
}

// restoreFor gives an output its attributes, before it is moved to its destination. It gets the group
// that it would have had if made there, unless its task chose one. Some disks take no attributes,
// so there is no error.
func (c Content) restoreFor(destination, path string, umask fs.FileMode) {
	mode := c.Permissions.Perm() | 0o400
	if c.Permissions == 0 {
		mode = fileMode(c.Executable || c.Folder) &^ umask
	}
	c.Restore(path, c.Folder)
	if c.Group != "" {
		if err := setGroup(path, c.Group); err != nil {
			mode &^= 0o070 // These permissions were meant for a different group.
		}
	}
	_ = os.Chmod(path, mode)
	if c.Group == "" {
		inheritGroup(path, filepath.Dir(destination))
	}
	if c.Group == "" && c.Folder {
		inheritGroup(path, destination)
	}
}
