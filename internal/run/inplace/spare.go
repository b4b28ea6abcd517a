package inplace

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
)

// spareCopies are of the user's files that a task might overwrite, although nothing says that it will.
// Most are only inputs, so the copies are limited in size, and lie where the task does not see them.
type spareCopies struct {
	folder string
	// paths has each copy by its file, and skipped has the files that have none.
	paths   map[string]string
	skipped map[string]bool
}

const (
	mostSpareBytes = 64 << 20
	mostSpareFiles = 1000
)

// makeSpareCopies copies files into a new folder within parent, the smallest first, as far as it can.
func makeSpareCopies(parent string, sizes map[string]int64) spareCopies {
	if len(sizes) == 0 {
		return spareCopies{}
	}
	s := spareCopies{paths: map[string]string{}, skipped: map[string]bool{}}
	s.folder, _ = os.MkdirTemp(parent, "copies-") // without it, every file is skipped
	files := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b))
	})
	var total int64
	for i, file := range files {
		total += sizes[file]
		if s.folder == "" || i >= mostSpareFiles || total > mostSpareBytes {
			s.skipped[file] = true
			continue
		}
		spare := path.Join(s.folder, fmt.Sprint(i, "-", path.Base(file)))
		if err := copyStart(file, spare, sizes[file]); err != nil {
			s.skipped[file] = true
			continue
		}
		s.paths[file] = spare
	}
	return s
}

// keep makes the copy of a file last, beside the file if it can, and returns its path.
func (s *spareCopies) keep(file string) string {
	spare := s.paths[file]
	if stat(path.Dir(file)).stamp == folder {
		aside, err := copyAside(spare, file)
		if err == nil {
			return aside
		}
	}
	delete(s.paths, file)
	return spare
}

// discard removes the copies that have not been kept.
func (s *spareCopies) discard() {
	for _, spare := range s.paths {
		_ = os.Remove(spare) // one that stays costs only space
	}
	if s.folder != "" {
		_ = os.Remove(s.folder)
	}
}
