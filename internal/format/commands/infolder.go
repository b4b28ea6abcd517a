package commands

import (
	"path"
	"slices"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/workflow"
)

// A private folder passes on one kind of file: that which one line writes with >, and later lines read.
// Lines that share files in any other way run in the list's folder, and so do all that they share with.

// chooseFolders marks the lines that must run in the list's folder.
func (b *builder) chooseFolders() {
	for _, j := range b.jobs {
		for _, u := range j.uses {
			u.outputFolder = b.isOutputFolder(u)
		}
	}
	for {
		b.moveSharers()
		added := b.addWritesInFolder()
		if !added {
			return
		}
		b.indexPaths()
	}
}

// isOutputFolder recognises a line such as "fastqc -o qc a.fq > qc/a.log", if the folder holds nothing of
// the user's. Such lines can each write into a private copy of it.
func (b *builder) isOutputFolder(u *use) bool {
	liesWithin := func(output string) bool { return output != u.name && pathset.Holds(u.name, output) }
	if u.Access != workflow.Overwrites || !u.relative() || !slices.ContainsFunc(u.job.outputs, liesWithin) {
		return false
	}
	if _, known := b.onlyOutputs[u.Path]; !known {
		b.onlyOutputs[u.Path] = !slices.ContainsFunc(b.disk.list(u.Path), func(located string) bool {
			name := path.Join(u.name, path.Base(located))
			return b.disk.written[name] == 0 && b.isUsers(name) && path.Base(name) != workflow.AsideFolder
		})
	}
	return b.onlyOutputs[u.Path]
}

// addWritesInFolder adds what lines write only because they run in the list's folder, and reports whether any do.
func (b *builder) addWritesInFolder() (added bool) {
	for _, j := range b.jobs {
		if !j.inFolder || j.writesIfInFolder == nil {
			continue
		}
		for _, m := range j.writesIfInFolder {
			b.addMention(j, m)
		}
		j.writesIfInFolder = nil
		b.moved = append(b.moved, j)
		added = true
	}
	return added
}

// moveSharers moves the lines that cannot run in a private folder, and all that share files with them.
func (b *builder) moveSharers() {
	incomplete := slices.ContainsFunc(b.jobs, func(j *job) bool { return j.incomplete })
	for _, j := range b.jobs {
		if incomplete || slices.ContainsFunc(j.uses, b.needsFolder) {
			b.moveToFolder(j)
		}
	}
	for located := range b.uses {
		if b.isSharedInPlace(located) {
			b.keepInPlace(located)
		}
	}
	for name := range b.disk.written {
		b.separateFromInputs(name)
	}
	followed := map[string]bool{}
	for len(b.moved) > 0 {
		j := b.moved[0]
		b.moved = b.moved[1:]
		for _, u := range j.uses {
			if !followed[u.Path] {
				followed[u.Path] = true
				b.moveWriters(u.Path)
			}
		}
	}
}

// separateFromInputs sees to it that no folder above an output is an input, which it would change.
func (b *builder) separateFromInputs(output string) {
	for name := path.Dir(output); name != "."; name = path.Dir(name) {
		located := b.disk.resolveFolder(b.disk.locate(name))
		senders := b.sentFolders[located]
		delete(b.sentFolders, located)
		for _, j := range senders {
			named := j.useOf(located)
			if j.makes(located) || named != nil && named.outputFolder {
				j.inputs = slices.DeleteFunc(j.inputs, func(input string) bool { return input == name })
				continue
			}
			b.moveToFolder(j)
			b.moveWriters(located)
		}
	}
}

func (b *builder) moveToFolder(j *job) {
	if !j.inFolder {
		j.inFolder = true
		b.moved = append(b.moved, j)
	}
}

// keepInPlace moves the lines that name a path which is written in place, or are sent a folder above it.
func (b *builder) keepInPlace(located string) {
	if b.inPlace[located] {
		return
	}
	b.inPlace[located] = true
	for at := located; at != path.Dir(at); at = path.Dir(at) {
		for _, j := range b.sentFolders[at] {
			b.moveToFolder(j)
		}
		delete(b.sentFolders, at)
	}
	for _, other := range b.paths.Overlapping(located) {
		for _, u := range b.uses[other] {
			if u.relative() {
				b.moveToFolder(u.job)
			}
		}
	}
}

// moveWriters moves the lines that write or make what a line in the list's folder uses.
func (b *builder) moveWriters(located string) {
	for _, other := range b.paths.Overlapping(located) {
		if slices.ContainsFunc(b.uses[other], (*use).writes) {
			b.keepInPlace(other)
		}
		if first := b.uses[other][0]; first.Access == workflow.MakesFolder && first.relative() {
			b.moveToFolder(first.job)
		}
	}
}

// needsFolder reports whether a use would go wrong in a private folder, whatever other lines do.
func (b *builder) needsFolder(u *use) bool {
	switch {
	case !u.relative():
		return false
	case u.Access.Extends():
		return true
	case !workflow.Inside(u.name):
		return true // it cannot be sent
	case u.isOutput():
		return u.Access == workflow.Edits && b.isUsers(u.name)
	case u.Access == workflow.MakesFolder, u.Access.StartsAnew():
		return false
	case pathset.IsPattern(u.name):
		unsent := func(name string) bool { return b.isUnsent(u.job, name) }
		return u.Access == workflow.Reads && slices.ContainsFunc(b.disk.glob(u.name, u.job.number), unsent)
	}
	return b.isUnsent(u.job, u.name)
}

// isUnsent reports whether a file is here, and a line would not find it in a private folder.
func (b *builder) isUnsent(j *job, name string) bool {
	if b.disk.look(name) == absent || pathset.Holds(b.results, name) || b.disk.written[name] >= j.number {
		return false
	}
	for ; name != "."; name = path.Dir(name) {
		if j.isSent(name) {
			return false
		}
	}
	return true
}

// isUsers reports whether a file is here, and is no task's output.
func (b *builder) isUsers(name string) bool {
	return b.disk.look(name) != absent && (b.with.Leftover == nil || !b.with.Leftover(name))
}

// isSharedInPlace reports whether a path is written in a way that private folders cannot pass on.
func (b *builder) isSharedInPlace(located string) bool {
	var writers []*use
	for _, u := range b.uses[located] {
		if u.writes() {
			writers = append(writers, u)
		}
	}
	if len(writers) == 0 {
		return false
	}
	if slices.ContainsFunc(writers, func(u *use) bool { return !u.relative() }) {
		return true
	}
	// What clashes with a third writer clashes with one of the first two as well.
	for _, writer := range writers[:min(2, len(writers))] {
		for _, other := range b.paths.Overlapping(located) {
			if slices.ContainsFunc(b.uses[other], func(u *use) bool { return b.clashes(writer, u) }) {
				return true
			}
		}
	}
	return false
}

// clashes reports whether a use would miss a write to the same files, if both lines had private folders.
func (b *builder) clashes(writer, u *use) bool {
	switch {
	case u == writer, u.Access == workflow.MakesFolder:
		return false
	case !u.relative():
		return true
	case u.outputFolder && writer.isOutput(), writer.outputFolder && b.disk.written[u.name] > 0:
		return false
	case writer.isOutput() && u.Path != writer.Path && pathset.Holds(u.Path, writer.Path):
		return true // an output cannot lie within an input
	case u.job == writer.job:
		return false
	case u.job.number < writer.job.number:
		return writer.isOutput() && b.isUsers(writer.name)
	case writer.isOutput():
		return u.Access.SetsContent() || !u.job.isSent(writer.name)
	case u.isOutput():
		return writer.Access != workflow.Removes
	case u.Access == workflow.Removes && writer.Access == workflow.Removes:
		return false
	}
	return !u.Access.StartsAnew()
}
