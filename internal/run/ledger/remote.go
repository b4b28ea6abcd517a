package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tierwise/tierwise/internal/store"
)

// byHome splits files by the site on which they lie under their names.
func byHome(files []*File) (groups [][]*File) {
	onSite := map[string][]*File{}
	for _, f := range files {
		home := ""
		if f.IsRemote() {
			home = f.Node.Home
		}
		onSite[home] = append(onSite[home], f)
	}
	for _, home := range slices.Sorted(maps.Keys(onSite)) {
		groups = append(groups, onSite[home])
	}
	return groups
}

// lookElsewhere is lookAtAll for files that all lie on one other site.
func (fo *Folder) lookElsewhere(ctx context.Context, files []*File) ([]store.Observation, error) {
	findings, err := fo.disk.Look(ctx, files[0].Node.Home, fo.queries(files))
	if err != nil {
		return nil, err
	}
	observations := make([]store.Observation, len(files))
	for i, found := range findings {
		if found.Problem != "" && !files[i].isOutput() {
			return nil, fmt.Errorf("reading %q: %s", files[i].Name, found.Problem)
		}
		if found.Problem == "" && !found.Absent {
			observations[i] = found.Observation
		}
	}
	return observations, nil
}

func (fo *Folder) queries(files []*File) []store.Query {
	queries := make([]store.Query, len(files))
	for i, f := range files {
		queries[i] = store.Query{Path: fo.files.Location(f).Path, Last: f.Seen.Observation, Output: f.isOutput()}
	}
	return queries
}

// NeedingName lists the tasks that are of no use unless the site of a file's name can be reached: the
// readers of an input that no other site holds, and the producer of an output that is yet to be written there.
func (l *Ledger) NeedingName(file int32) (tasks []int32) {
	f := l.Files.All[file]
	if f.isOutput() {
		t := &l.Tasks.All[f.Producer()]
		isDue := t.Left() || !f.Published() || l.Sites.Holders(f) == nil && l.Tasks.hasReader(file, (*Task).Left)
		if l.Files.Wanted(f) && t.Status != Blocked && t.Active == nil && isDue {
			return []int32{f.Producer()}
		}
		return nil
	}
	if l.Sites.Holders(f) != nil {
		return nil
	}
	for _, reader := range l.Graph.Readers(file) {
		if t := &l.Tasks.All[reader]; t.Left() && t.Active == nil {
			tasks = append(tasks, reader)
		}
	}
	return tasks
}
