package commands

import (
	"maps"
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
		parents := map[*job]bool{}
		uses := j.usesInPlace()
		for _, u := range uses {
			for _, other := range b.paths.Overlapping(u.Path) {
				if u.Access == workflow.MakesFolder && !pathset.Covers(other, u.Path) {
					continue // the files within a folder have no bearing on making it
				}
				for _, parent := range users[other].before(u, j.makes(other)) {
					parents[parent] = true
				}
			}
		}
		for _, u := range uses {
			if users[u.Path] == nil {
				users[u.Path] = &pathUsers{}
			}
			users[u.Path].add(u)
		}
		if j.incomplete {
			for _, parent := range recent {
				parents[parent] = true
			}
			recent = nil
		} else if len(recent) > 0 && recent[0].incomplete {
			parents[recent[0]] = true
		}
		recent = append(recent, j)
		j.after = slices.SortedFunc(maps.Keys(parents), func(x, y *job) int { return x.number - y.number })
	}
}

// before lists the lines that a use must wait for.
func (p *pathUsers) before(u *use, makesFolderItself bool) (parents []*job) {
	if p == nil {
		return nil
	}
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
	return slices.ContainsFunc(j.uses, func(u *use) bool { return u.Access == workflow.MakesFolder && u.Path == folder })
}
