package s3store

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	tarBlock = 512
	// tarTrailer is the zeros that end an archive.
	tarTrailer = 2 * tarBlock
	// maxLinksFollowed is the limit that Linux sets for one path.
	maxLinksFollowed = 40
	// maxLinkedCopies bounds what links add to a folder, since a few of them can stand for billions of files.
	maxLinkedCopies = 100_000
)

// member is one object of a published folder, and the range of the packed folder that holds its bytes. An
// empty folder is a member with no bytes, whose name is "" or ends in a slash.
type member struct {
	name         string
	offset, size int64
	mode         fs.FileMode
}

// entry is a file, a folder or a link in a packed folder.
type entry struct {
	*tar.Header
	offset   int64
	parent   *entry
	children map[string]*entry
}

// readMembers reads only the headers of a packed folder. A link gives members for what it leads to.
func readMembers(ctx context.Context, blob object) ([]member, error) {
	root := &entry{Header: &tar.Header{Typeflag: tar.TypeDir}, children: map[string]*entry{}}
	folders := map[string]*entry{".": root}
	r := &rangeReader{ctx: ctx, of: blob}
	count := 0
	for ; r.offset < blob.size-tarTrailer; count++ {
		// A reader that went on to the next entry itself would read the end of this one.
		header, err := tar.NewReader(r).Next()
		if err != nil {
			return nil, cmp.Or(r.err, fmt.Errorf("the packed folder is malformed: %s", err.Error()))
		}
		name := strings.TrimSuffix(header.Name, "/")
		e := &entry{Header: header, offset: r.offset, parent: folders[path.Dir(name)]}
		isKnownKind := slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink}, header.Typeflag)
		isPlain := isKnownKind && len(header.PAXRecords) == 0 && header.Size <= blob.size-r.offset
		isNew := e.parent != nil && e.parent.children[path.Base(name)] == nil
		if !isPlain || !isNew || name == "." || name != path.Clean(name) || path.Base(name) == ".." {
			return nil, fmt.Errorf("the packed folder is malformed at %.200q", header.Name)
		}
		e.parent.children[path.Base(name)] = e
		if header.Typeflag == tar.TypeDir {
			e.children = map[string]*entry{}
			folders[name] = e
		}
		r.offset += (header.Size + tarBlock - 1) / tarBlock * tarBlock
	}
	flat := flattener{limit: count + maxLinkedCopies}
	err := flat.addFolder("", root)
	return flat.members, err
}

// flattener lists the members of a tree of entries.
type flattener struct {
	members []member
	limit   int
	// open are the folders that are being added.
	open []*entry
}

func (f *flattener) addFolder(prefix string, dir *entry) error {
	if len(dir.children) == 0 {
		f.members = append(f.members, member{name: prefix, mode: folderMode})
	}
	f.open = append(f.open, dir)
	for _, base := range slices.Sorted(maps.Keys(dir.children)) {
		name := prefix + base
		linksLeft := maxLinksFollowed
		target := dir.children[base].follow(&linksLeft)
		switch {
		case target == nil || slices.Contains(f.open, target):
			return fmt.Errorf("the link %.200q leads out of the folder, to nothing or in a circle, "+
				"and a bucket holds no links; have the task remove it or write a copy", name)
		case len(f.members) > f.limit:
			return errors.New("a bucket holds no links, and these stand for too many files; leave them out")
		case target.Typeflag == tar.TypeDir:
			if err := f.addFolder(name+"/", target); err != nil {
				return err
			}
		default:
			f.members = append(f.members, member{name, target.offset, target.Size, fs.FileMode(target.Mode).Perm()})
		}
	}
	f.open = f.open[:len(f.open)-1]
	return nil
}

// follow returns the file or folder that an entry is or leads to, or nil if the archive holds none.
func (e *entry) follow(linksLeft *int) *entry {
	if e == nil || e.Typeflag != tar.TypeSymlink {
		return e
	}
	*linksLeft--
	if *linksLeft < 0 || path.IsAbs(e.Linkname) {
		return nil
	}
	at := e.parent
	for part := range strings.SplitSeq(e.Linkname, "/") {
		switch {
		case at == nil || at.Typeflag != tar.TypeDir:
			return nil
		case part == "..":
			at = at.parent
		case part != "" && part != ".":
			at = at.children[part].follow(linksLeft)
		}
	}
	return at
}

// rangeReader fetches exactly what each Read asks for.
type rangeReader struct {
	ctx    context.Context
	of     object
	offset int64
	// err is a failure of the service, as opposed to a fault in what was read.
	err error
}

func (r *rangeReader) Read(p []byte) (int, error) {
	length := min(int64(len(p)), r.of.size-r.offset)
	if length <= 0 {
		return 0, io.EOF
	}
	body, err := r.of.open(r.ctx, r.offset, length)
	if err != nil {
		r.err = err
		return 0, err
	}
	defer body.Close()
	n, err := io.ReadFull(body, p[:length])
	r.offset += int64(n)
	r.err = err
	return n, err
}
