package commands

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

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
}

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
	if m.source != "" && b.isFolderBefore(j, m.name) {
		m.name = path.Join(m.name, m.source)
	}
	if !b.counts(m) {
		return
	}
	u := use{job: j, name: m.name, program: m.program}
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
	if !isPersonal(m.name) && !m.access.Writes() || b.isIgnored(m.name) {
		return false
	}
	parent := path.Dir(m.name)
	for pathset.IsPattern(parent) {
		parent = path.Dir(parent)
	}
	if m.program != "" && (!isPersonal(m.name) || parent == "/" && b.disk.look(m.name) == absent) {
		return false // such as the script of awk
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

// isIgnored reports whether a path changes whatever the lines do.
func (b *builder) isIgnored(name string) bool {
	if slices.Contains(b.temporary, name) || name == "/" {
		return true
	}
	if holds("/dev/shm", name) {
		return name == "/dev/shm"
	}
	return slices.ContainsFunc(b.untracked, func(folder string) bool { return holds(folder, name) })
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
	first, second := u.Access, later.Access
	switch {
	case second <= workflow.MayWrite && first <= workflow.MayWrite:
		if second > first {
			u.Access, u.program = second, later.program
		}
		return
	case first == workflow.Replaces && second == workflow.Removes:
		u.Access = workflow.Overwrites
	case second <= workflow.MayWrite, first == second, first == workflow.Replaces, first == workflow.Overwrites:
	case first <= workflow.MayWrite && (second == workflow.Appends || second == workflow.Removes):
		u.Access = second
	case first.Extends(), second.Extends():
		u.Access = workflow.AppendsAndEdits
	default:
		u.Access = workflow.Edits
	}
	u.program = ""
}

// addLearned adds the files that a line has been seen to write, although its text does not show that.
func (b *builder) addLearned(j *job) {
	for _, located := range b.with.InPlace.Tasks[j.id] {
		name, inside := strings.CutPrefix(located, b.folder+"/")
		// With other values for its variables, a line may write other files.
		if !b.confirmWrite(j, located) && inside && j.variables == nil {
			b.addUse(use{job: j, name: name, PathUse: workflow.PathUse{Path: located, Access: workflow.MayWrite}})
		}
	}
	kept := os.DirFS(b.w.DevicePath(path.Join(b.results, j.id, "files")))
	_ = fs.WalkDir(kept, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // most lines keep no files
		}
		located := b.disk.locate(name)
		if !b.confirmWrite(j, located) && b.usedAfter(j, located) {
			b.addUse(use{job: j, name: name, PathUse: workflow.PathUse{Path: located, Access: workflow.MayWrite}})
		}
		return nil
	})
}

// confirmWrite reports whether the line names the path.
func (b *builder) confirmWrite(j *job, located string) bool {
	for _, u := range j.uses {
		if u.Path == located {
			u.Access = max(u.Access, workflow.MayWrite)
			u.program = ""
			return true
		}
	}
	return false
}

func (b *builder) usedAfter(j *job, located string) bool {
	return slices.ContainsFunc(b.paths.Overlapping(located), func(other string) bool {
		uses := b.uses[other]
		return uses[len(uses)-1].job.number > j.number
	})
}

// settleGuesses decides which of the words that unknown programs are given must count as written.
func (b *builder) settleGuesses() {
	for located, uses := range b.uses {
		given := map[string]int{}
		for _, u := range uses {
			given[u.program]++
		}
		if given[""] == len(uses) {
			continue
		}
		exists := b.disk.hasContent(uses[0].name) && !b.with.InPlace.Written[located] || pathset.IsPattern(located)
		mayBeFile := exists || fileEnding.MatchString(path.Base(located)) || b.isSurelyRead(located)
		for _, u := range uses {
			if u.program == "" {
				exists = exists || u.Access.Writes()
				continue
			}
			_, hasRun := b.with.InPlace.Tasks[u.job.id]
			// Many lines give one program the same reference, and waiting for each other would gain them nothing.
			repeated := given[u.program] > 1
			switch {
			case exists && (repeated || hasRun), u.relative() && !exists && (repeated || !mayBeFile):
				u.Access = workflow.LikelyReads
			case exists:
				u.onlyOrders = true
			}
		}
	}
}

var fileEnding = regexp.MustCompile(`\.[A-Za-z]\w*$`)

func (b *builder) isSurelyRead(located string) bool {
	if number.MatchString(path.Base(located)) {
		return false
	}
	return slices.ContainsFunc(b.paths.Overlapping(located), func(other string) bool {
		// A folder or a bare wildcard says nothing of this name.
		if !holds(located, other) && !strings.HasPrefix(other, located+"*") {
			return false
		}
		return slices.ContainsFunc(b.uses[other], func(u *use) bool { return u.program == "" })
	})
}
