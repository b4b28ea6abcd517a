package store

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"math"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const (
	// growthChunk is how much of a growing file is read and checked at a time. It fits in a core's cache.
	growthChunk = 256 << 10
	// maxRestarts bounds the work that is wasted on a file that is written anew again and again.
	maxRestarts = 3
)

// GrowingFile hashes a file while it is being written, so that little is left to do once it is whole.
//
// The writer may go back and change what has been hashed. So each chunk also gets a checksum, which is
// several times as fast as SHA-256, and is keyed so that no file can be made to fool it. In the end the
// chunks are read again, and the hash counts only if all their checksums are the same.
//
// It is not safe for concurrent use.
type GrowingFile struct {
	path      string
	opened    fs.FileInfo
	restarts  int
	seen      *digest
	key       maphash.Seed
	checksums []uint64
}

// NewGrowingFile returns one that has read nothing yet of the file at path.
func NewGrowingFile(path string) *GrowingFile {
	return &GrowingFile{path: path, seen: newDigest(), key: maphash.MakeSeed()}
}

func (g *GrowingFile) hashed() int64 { return int64(len(g.checksums)) * growthChunk }

// CatchUp hashes the whole chunks that the file has gained, and reports whether there were any. It has no
// error, since whatever it cannot read is read in the end.
func (g *GrowingFile) CatchUp(ctx context.Context) (grew bool) {
	info, err := os.Lstat(g.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() < minStampedSize {
		return false
	}
	if g.opened != nil && (!os.SameFile(g.opened, info) || info.Size() < g.hashed()) {
		g.restarts++
		g.seen = newDigest()
		g.checksums = nil
	}
	g.opened = info
	if g.restarts > maxRestarts || info.Size() < g.hashed()+growthChunk {
		return false
	}
	// The file is not kept open, since on NFS its task could then not remove its folder. Without O_NONBLOCK,
	// a pipe that took its place would hang this call.
	file, err := os.OpenFile(g.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	chunk := make([]byte, growthChunk)
	for ctx.Err() == nil {
		if _, err := file.ReadAt(chunk, g.hashed()); err != nil {
			break
		}
		_, _ = g.seen.Write(chunk)
		g.checksums = append(g.checksums, maphash.Bytes(g.key, chunk))
		grew = true
	}
	return grew
}

var errRewritten = errors.New("the file has changed where it had been hashed")

// sum returns the Ref of the finished file, which is now at path. It can be called once.
func (g *GrowingFile) sum(ctx context.Context, path string) (Ref, error) {
	file, err := os.Open(path)
	if err != nil {
		return Ref{}, err
	}
	defer file.Close()
	// Unlike the hash, the check can be spread over cores.
	parts, untilFailed := errgroup.WithContext(ctx)
	half := len(g.checksums) / 2
	parts.Go(func() error { return g.checkChunks(untilFailed, file, 0, half) })
	parts.Go(func() error { return g.checkChunks(untilFailed, file, half, len(g.checksums)) })
	parts.Go(func() error {
		return copyContext(untilFailed, g.seen, io.NewSectionReader(file, g.hashed(), math.MaxInt64-g.hashed()))
	})
	err = parts.Wait()
	if errors.Is(err, errRewritten) {
		return Sum(ctx, file)
	}
	return g.seen.ref(), err
}

func (g *GrowingFile) checkChunks(ctx context.Context, file *os.File, first, end int) error {
	chunk := make([]byte, growthChunk)
	for i := first; i < end; i++ {
		_, err := file.ReadAt(chunk, int64(i)*growthChunk)
		if errors.Is(err, io.EOF) || err == nil && maphash.Bytes(g.key, chunk) != g.checksums[i] {
			return errRewritten
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
