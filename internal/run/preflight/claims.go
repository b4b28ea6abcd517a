package preflight

import (
	"os"

	"github.com/tierwise/tierwise/internal/store/archive"
)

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
