package builds

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

// Program is an open build.
type Program struct {
	*os.File
	Ref store.Ref
}

// hashed remembers each build's hash, since every connection needs it. Its lock is held while hashing, so that
// connections that begin together share the work.
var hashed = struct {
	sync.Mutex
	refs map[fileVersion]store.Ref
}{refs: map[fileVersion]store.Ref{}}

// fileVersion changes whenever a file does.
type fileVersion struct {
	path              string
	inode             uint64
	size              int64
	modified, changed time.Time
}

func versionOfFile(path string, info fs.FileInfo) fileVersion {
	inode, changed := store.Inode(info)
	return fileVersion{path: path, inode: inode, size: info.Size(), modified: info.ModTime(), changed: changed}
}

// Open opens the build at path, and finds its hash.
func Open(ctx context.Context, path string) (*Program, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	ref, err := hashOnce(ctx, file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Program{File: file, Ref: ref}, nil
}

func hashOnce(ctx context.Context, file *os.File) (store.Ref, error) {
	info, err := file.Stat()
	if err != nil {
		return store.Ref{}, err
	}
	version := versionOfFile(file.Name(), info)
	hashed.Lock()
	defer hashed.Unlock()
	if ref, known := hashed.refs[version]; known {
		return ref, nil
	}
	ref, err := store.Sum(ctx, file)
	if err == nil && !store.TooRecent(version.changed) {
		hashed.refs[version] = ref
	}
	return ref, err
}

// Content returns a new reader of the whole build.
func (p *Program) Content() *io.SectionReader { return io.NewSectionReader(p.File, 0, p.Ref.Size) }
