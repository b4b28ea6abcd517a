package workspace

import (
	"fmt"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// A plan does not start a VM, and can be made with no network. It then goes by what runs last saw.

// formerMatches lists the inputs of earlier runs that match a pattern. If there are none, it fails with cause.
func (r *remoteFiles) formerMatches(pattern workflow.Location, cause error) (paths []string, _ error) {
	for name, file := range r.seen {
		at, _ := r.remote.Locate(name)
		if at.Site == pattern.Site && file.Supplied && doublestar.MatchUnvalidated(pattern.Path, at.Path) {
			paths = append(paths, at.Path)
		}
	}
	if paths == nil {
		return nil, fmt.Errorf("no run has listed these files yet, and %w", cause)
	}
	slices.Sort(paths)
	return paths, nil
}

func formerFindings(queries []store.Query) []store.Finding {
	findings := make([]store.Finding, len(queries))
	for i, q := range queries {
		findings[i] = store.Finding{Observation: q.Last, Bytes: q.Last.Size, Absent: q.Last.Hash == ""}
	}
	return findings
}
