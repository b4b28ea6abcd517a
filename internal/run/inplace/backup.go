package inplace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/store"
)

// A backup is the version of a file that was moved aside to undo writes. It may be the only copy, if
// an input has been deleted since, so it stays at least until the file has been written again.
type backup struct {
	file, path string
	// irreplaceable means that it may hold data that the list cannot make again.
	irreplaceable bool
	rewritten     bool
}

// backups are those of one run.
type backups struct {
	// byLastWriter has them by the last task that may write their file.
	byLastWriter map[int32][]*backup
	// keepAll means that every one counts as irreplaceable.
	keepAll bool
}

// moveToBackup moves a file out of the way, and out of any folder that is to go too.
func (j *Journal) moveToBackup(file string) (*backup, error) {
	top := file
	for j.rewinds[path.Dir(top)] != nil {
		top = path.Dir(top)
	}
	aside, err := store.AsidePath(top)
	if err != nil {
		return nil, err
	}
	b := &backup{file: file, path: aside + strings.TrimPrefix(file, top), irreplaceable: j.backups.keepAll}
	if err := os.MkdirAll(path.Dir(b.path), 0o777); err != nil {
		return nil, err
	}
	if err := os.Rename(file, b.path); err != nil {
		return nil, err
	}
	lastWriter := int32(foreign)
	for _, u := range j.usersOf(file) {
		if u.access.Writes() {
			lastWriter = u.task
		}
	}
	j.backups.byLastWriter[lastWriter] = append(j.backups.byLastWriter[lastWriter], b)
	return b, nil
}

// releaseBackups discards those that a task has made needless by succeeding.
func (j *Journal) releaseBackups(task int32) {
	var left []*backup
	for _, b := range j.backups.byLastWriter[task] {
		h := j.files[b.file]
		b.rewritten = len(h.Writes) > 0 || h.Stamp != absent
		if b.rewritten && !b.irreplaceable {
			discard(b.path)
		} else {
			left = append(left, b)
		}
	}
	j.backups.byLastWriter[task] = left
}

// settleBackups discards the backups whose data is all in their file again, and says where the others are.
func (j *Journal) settleBackups(ctx context.Context) {
	var unwritten, replaced []*backup
	for _, task := range slices.Sorted(maps.Keys(j.backups.byLastWriter)) {
		for _, b := range j.backups.byLastWriter[task] {
			switch {
			case !b.rewritten:
				unwritten = append(unwritten, b)
			case startsWith(ctx, b.file, b.path):
				discard(b.path)
			default:
				replaced = append(replaced, b)
			}
		}
	}
	clear(j.backups.byLastWriter)
	j.reportBackups(unwritten, "was not written again")
	j.reportBackups(replaced, "was written anew, and held data that the list may not be able to make again")
}

func (j *Journal) reportBackups(left []*backup, cause string) {
	if len(left) == 0 {
		return
	}
	first := left[0]
	text := fmt.Sprintf("%s %s; what it held is in %s", j.root.relative(first.file), cause, j.root.relative(first.path))
	if len(left) > 1 {
		text += fmt.Sprintf(", and likewise for %d more", len(left)-1)
	}
	j.notice(text)
}
