package commands

import (
	"slices"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/workflow"
)

// pathUsers are the lines so far that a later use of one path may have to wait for.
type pathUsers struct {
	// writer is the last to write it, and readers are those since.
	writer  *job
	readers []*job
	// maker is the first since then to make it as a folder.
	maker *job
}

// order has each line wait for the earlier ones with which it shares a file in place, if either writes it.
func (b *builder) order() {
	users := map[string]*pathUsers{}
	// recent starts with the last line that may use any file.
	var recent []*job
	for _, j := range b.jobs {
		var parents []*job
		uses := j.usesInPlace()
		for _, u := range uses {
			parents = append(parents, b.parentsFor(u, users)...)
		}
		for _, u := range uses {
			if users[u.Path] == nil {
				users[u.Path] = &pathUsers{}
			}
			users[u.Path].add(u)
		}
		if j.incomplete {
			parents = append(parents, recent...)
			recent = nil
		} else if len(recent) > 0 && recent[0].incomplete {
			parents = append(parents, recent[0])
		}
		recent = append(recent, j)
		slices.SortFunc(parents, func(x, y *job) int { return x.number - y.number })
		j.after = slices.Compact(parents)
	}
}

// parentsFor lists the lines that a use must wait for, and notes a path that it shares with another writer.
func (b *builder) parentsFor(u *use, users map[string]*pathUsers) (parents []*job) {
	for _, other := range b.paths.Overlapping(u.Path) {
		if u.Access == workflow.MakesFolder && !pathset.Covers(other, u.Path) {
			continue // the files within a folder have no bearing on making it
		}
		earlier := users[other]
		if earlier == nil {
			continue
		}
		parents = append(parents, earlier.before(u, u.job.makes(other))...)
		if u.job.contested == "" && u.writes() && earlier.writer != nil {
			u.job.contested = u.name
		}
	}
	return parents
}

// before lists the lines that a use must wait for.
func (p *pathUsers) before(u *use, makesFolderItself bool) (parents []*job) {
	if p.writer != nil {
		parents = append(parents, p.writer)
	}
	if p.maker != nil && !makesFolderItself {
		parents = append(parents, p.maker)
	}
	if u.Access.Writes() || u.Access == workflow.MakesFolder {
		parents = append(parents, p.readers...)
	}
	return parents
}

func (p *pathUsers) add(u *use) {
	switch {
	case u.Access.Writes():
		*p = pathUsers{writer: u.job}
	case u.Access != workflow.MakesFolder:
		p.readers = append(p.readers, u.job)
	case p.maker == nil:
		p.maker = u.job
	}
}

func (j *job) makes(folder string) bool {
	return slices.ContainsFunc(j.uses, func(u *use) bool {
		return u.Access == workflow.MakesFolder && u.Path == folder
	})
}
