package commands

import (
	"path"
	"slices"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/workflow"
)

// A use is all that one line does with one path.
type use struct {
	workflow.PathUse
	job *job
	// name is how the line spells it, from the list's folder unless it is absolute.
	name string
	// program is set while the access is only a guess.
	program string
	// onlyOrders means that the file is likely an input. It counts as written only where that costs no
	// more than keeping the lines' order.
	onlyOrders bool
	// scratch means that the word looks like a folder for temporary files.
	scratch bool
	// prefix is set if the path stands for the files whose names start with it, as those of an index do.
	prefix string
	// outputFolder means that the line writes into the folder, and needs nothing that it holds.
	outputFolder bool
}

func (u *use) isGuess() bool { return u.program != "" }

func (u *use) writes() bool { return u.Access.Writes() && !u.onlyOrders }

// relative reports whether the line would look for the file in a private folder.
func (u *use) relative() bool { return !path.IsAbs(u.name) }

// isOutput reports whether the file would be an output of the line's task.
func (u *use) isOutput() bool { return slices.Contains(u.job.outputs, u.name) }

// findUses turns the mentions of each line into uses, and indexes them by path.
func (b *builder) findUses() {
	for _, j := range b.jobs {
		for _, m := range j.mentions {
			b.addMention(j, m)
		}
	}
	for _, j := range b.jobs {
		b.addPrefixes(j)
	}
	b.indexPaths()
	if b.disk.look(b.results) != folder && len(b.with.InPlace.Tasks) == 0 {
		return
	}
	for _, j := range b.jobs {
		b.addLearned(j)
	}
	b.indexPaths()
}

func (b *builder) indexPaths() {
	var paths []string
	for located, uses := range b.uses {
		paths = append(paths, located)
		slices.SortStableFunc(uses, func(x, y *use) int { return x.job.number - y.job.number })
	}
	b.paths = pathset.New(paths)
}

func (b *builder) addMention(j *job, m mention) {
	if m.unpacks && !path.IsAbs(m.name) && workflow.Inside(path.Join(m.name, "x")) {
		j.writesIfInFolder = append(j.writesIfInFolder, mention{name: m.name, access: m.access})
		return
	}
	if m.source != "" && b.isFolderBefore(j, m.name) {
		m.name = path.Join(m.name, m.source)
	}
	if !b.counts(m) {
		return
	}
	u := use{job: j, name: m.name, program: m.program, scratch: m.scratch}
	u.Path = b.disk.locate(m.name)
	u.Access = m.access
	if m.access == workflow.MakesFolder {
		b.made[u.Path] = true
	}
	if target := b.disk.target(u.Path); target != u.Path && !m.ofLink {
		b.addUse(use{job: j, name: m.name, PathUse: workflow.PathUse{Path: u.Path}})
		u.Path = target
	}
	if !b.isIgnored(u.Path) {
		b.addUse(u)
	}
}

// isFolderBefore reports whether a name is that of a folder by the time that a line starts.
func (b *builder) isFolderBefore(j *job, name string) bool {
	located := b.disk.locate(name)
	madeByLine := slices.Contains(b.with.InPlace.Tasks[j.id], located)
	return b.made[located] || b.disk.look(name) == folder && !madeByLine
}

// counts reports whether a mention may be of a file on this machine.
func (b *builder) counts(m mention) bool {
	if workflow.Inside(m.name) || m.name == "." {
		return true
	}
	readsSystemFile := !isPersonal(m.name) && !m.access.Writes()
	if readsSystemFile || b.isIgnored(m.name) {
		return false
	}
	parent := path.Dir(m.name)
	for pathset.IsPattern(parent) {
		parent = path.Dir(parent)
	}
	onlyLooksLikePath := parent == "/" && b.disk.look(m.name) == absent // such as the script of awk
	if m.program != "" && (!isPersonal(m.name) || onlyLooksLikePath) {
		return false
	}
	if b.disk.look(parent) == folder || m.access == workflow.MakesFolder {
		return true
	}
	for at := b.disk.locate(parent); at != path.Dir(at); at = path.Dir(at) {
		if b.uses[at] != nil {
			return true // an earlier line may make the folder
		}
	}
	return false
}

// isIgnored reports whether a path is not watched, since it changes no matter what the lines do.
func (b *builder) isIgnored(name string) bool {
	if slices.Contains(b.temporary, name) || name == "/" {
		return true
	}
	if pathset.Holds("/dev/shm", name) {
		return name == "/dev/shm"
	}
	return slices.ContainsFunc(b.untracked, func(folder string) bool { return pathset.Holds(folder, name) })
}

func (b *builder) addUse(u use) {
	for _, earlier := range slices.Backward(b.uses[u.Path]) {
		if earlier.job != u.job {
			break
		}
		makesFolder := earlier.Access == workflow.MakesFolder
		if earlier.relative() == u.relative() && makesFolder == (u.Access == workflow.MakesFolder) {
			earlier.merge(&u)
			return
		}
	}
	u.job.uses = append(u.job.uses, &u)
	b.uses[u.Path] = append(b.uses[u.Path], &u)
}

// merge adds what the line does with the path later on.
func (u *use) merge(later *use) {
	u.scratch = u.scratch && later.scratch
	if !mayOnlyRead(u.Access) || !mayOnlyRead(later.Access) {
		u.Access = combine(u.Access, later.Access)
		u.program = ""
	} else if u.Access == workflow.Reads || later.Access == workflow.SeenToWrite {
		u.Access = later.Access
		u.program = later.program
	}
}

func mayOnlyRead(access workflow.Access) bool { return !access.Writes() || access.IsGuess() }

// combine is the access of a line that uses a path in two ways, at least one of which surely writes.
func combine(first, second workflow.Access) workflow.Access {
	switch {
	case first == workflow.Replaces && second == workflow.Removes:
		return workflow.Overwrites
	case first == second, first.StartsAnew():
		return first
	case first.OnlyAppends() && (second.OnlyAppends() || mayOnlyRead(second)):
		return workflow.ReadsAndAppends
	case mayOnlyRead(second):
		return first
	case mayOnlyRead(first) && second == workflow.Appends:
		return workflow.ReadsAndAppends
	case mayOnlyRead(first) && second == workflow.Removes:
		return workflow.Removes
	case first.Extends(), second.Extends():
		return workflow.AppendsAndEdits
	}
	return workflow.Edits
}
