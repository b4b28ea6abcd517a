package commands

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// addLearned adds the files that a line has been seen to write, although its text does not show that.
func (b *builder) addLearned(j *job) {
	for _, located := range b.with.InPlace.Tasks[j.id] {
		name, inside := strings.CutPrefix(located, b.folder+"/")
		if named := j.useOf(located); named != nil {
			named.confirmWrite()
		} else if inside && j.variables == nil { // with other values for its variables, it may write other files
			b.addSeenWrite(j, name, located)
		}
	}
	for _, name := range b.keptFiles(j) {
		located := b.disk.locate(name)
		named := j.useOf(located)
		switch {
		case named != nil:
			named.confirmWrite()
		case b.usedAfter(j, located):
			b.addSeenWrite(j, name, located)
		case b.disk.look(name) == file:
			j.writesIfInFolder = append(j.writesIfInFolder, mention{name: name, access: workflow.SeenToWrite})
		}
	}
}

// keptFiles lists what a line wrote in its private folder, apart from its outputs.
func (b *builder) keptFiles(j *job) (names []string) {
	kept := os.DirFS(b.w.DevicePath(path.Join(b.results, j.id, "files")))
	_ = fs.WalkDir(kept, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil // most lines keep no files
	})
	return names
}

func (b *builder) addSeenWrite(j *job, name, located string) {
	b.addUse(use{job: j, name: name, PathUse: workflow.PathUse{Path: located, Access: workflow.SeenToWrite}})
}

// useOf returns what the line does with a path, other than making it as a folder, or nil.
func (j *job) useOf(located string) *use {
	for _, u := range j.uses {
		if u.Path == located && u.Access != workflow.MakesFolder {
			return u
		}
	}
	return nil
}

func (u *use) confirmWrite() {
	if mayOnlyRead(u.Access) {
		u.Access = workflow.SeenToWrite
	}
	u.program = ""
}

func (b *builder) usedAfter(j *job, located string) bool {
	return slices.ContainsFunc(b.paths.Overlapping(located), func(other string) bool {
		uses := b.uses[other]
		return uses[len(uses)-1].job.number > j.number
	})
}
