package commands

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/workflow"
)

// A word that an unknown program is given counts as written, unless something here speaks against that.

var fileEnding = regexp.MustCompile(`\.[A-Za-z]\w*$`)

// addPrefixes takes an absolute path that is no file of the user's for the prefix of an index, and adds path.*.
func (b *builder) addPrefixes(j *job) {
	for _, u := range j.uses {
		if !u.isGuess() || u.relative() || u.scratch || pathset.IsPattern(u.Path) {
			continue
		}
		isUsers := b.disk.look(u.Path) != absent && !b.with.InPlace.Written[u.Path]
		if isUsers || fileEnding.MatchString(u.Path) && !b.isPrefix(u.Path) {
			continue
		}
		files := workflow.PathUse{Path: u.Path + ".*", Access: u.Access}
		b.addUse(use{PathUse: files, job: j, name: u.name + ".*", program: u.program, prefix: u.Path})
	}
}

// isPrefix reports whether a path is absent, and the user has files that add an ending to it.
func (b *builder) isPrefix(located string) bool {
	isUsers := func(name string) bool { return !b.with.InPlace.Written[name] }
	return b.disk.look(located) == absent && slices.ContainsFunc(b.disk.withEndings(located), isUsers)
}

// settleGuesses decides which of the words that unknown programs are given must count as written.
func (b *builder) settleGuesses() {
	for located, uses := range b.uses {
		if slices.ContainsFunc(uses, (*use).isGuess) && b.isScratch(located) {
			for _, u := range uses {
				if u.isGuess() {
					u.Access = workflow.UsesAsScratch
				}
			}
		}
	}
	for located, uses := range b.uses {
		if slices.ContainsFunc(uses, (*use).isGuess) {
			b.settlePath(located)
		}
	}
}

// isScratch reports whether lines only make a folder, keep temporary files there, and remove it.
func (b *builder) isScratch(located string) bool {
	needsContent := func(u *use) bool {
		isTemporary := u.scratch && u.isGuess()
		return !isTemporary && u.Access != workflow.MakesFolder && u.Access != workflow.Removes
	}
	if slices.ContainsFunc(b.uses[located], needsContent) || b.disk.look(located) == file {
		return false
	}
	return !slices.ContainsFunc(b.paths.Overlapping(located), func(other string) bool {
		return slices.ContainsFunc(b.uses[other], needsContent)
	})
}

func (b *builder) settlePath(located string) {
	uses := b.uses[located]
	// given counts the lines that give the path to each program, and tried has the programs of those that have run.
	given := map[string]int{}
	tried := map[string]bool{}
	for _, u := range uses {
		given[u.program]++
		tried[u.program] = tried[u.program] || b.hasRun(u.job)
	}
	exists := b.existsBeforeList(uses[0])
	mayBeFile := exists || fileEnding.MatchString(path.Base(located)) || b.isSurelyRead(located)
	for _, u := range uses {
		if !u.isGuess() {
			exists = exists || u.Access.Writes()
			continue
		}
		if u.Access == workflow.UsesAsScratch {
			continue
		}
		// Many lines give one program the same reference, and waiting for each other would gain them nothing.
		repeated := given[u.program] > 1
		var isInput bool
		switch {
		case exists:
			isInput = repeated || b.hasRun(u.job)
		case u.relative():
			isInput = repeated || !mayBeFile
		default:
			// It may be an output that the lines share, until one of them has run and left it alone.
			isInput = tried[u.program] && !b.with.InPlace.Written[located]
		}
		if isInput {
			u.Access = workflow.LikelyReads
		} else {
			u.onlyOrders = exists
		}
	}
}

func (b *builder) hasRun(j *job) bool {
	_, hasRun := b.with.InPlace.Tasks[j.id]
	return hasRun
}

// existsBeforeList reports whether a use names something that is there without any line having written it.
func (b *builder) existsBeforeList(u *use) bool {
	switch {
	case u.prefix != "":
		return b.isPrefix(u.prefix)
	case pathset.IsPattern(u.Path):
		return true
	case b.disk.hasContent(u.name):
		return !b.with.InPlace.Written[u.Path]
	}
	return !u.relative() && b.isPrefix(u.Path)
}

func (b *builder) isSurelyRead(located string) bool {
	if number.MatchString(path.Base(located)) {
		return false
	}
	return slices.ContainsFunc(b.paths.Overlapping(located), func(other string) bool {
		// A folder or a bare wildcard says nothing of this name.
		if !pathset.Holds(located, other) && !strings.HasPrefix(other, located+"*") {
			return false
		}
		return slices.ContainsFunc(b.uses[other], func(u *use) bool { return !u.isGuess() })
	})
}
