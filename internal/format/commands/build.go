package commands

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// A job is a line with all that has been worked out for its task.
type job struct {
	*line
	// inputs are sorted. They and folders are what it would find in a private folder.
	inputs, folders []string
	uses            []*use
	// namesThisMachine means that it has an absolute path that another machine would lack.
	namesThisMachine bool
	// inFolder means that it runs in the list's folder, and not in a private one.
	inFolder bool
	// writesIfInFolder is what it would write there, but does not by itself make it run there.
	writesIfInFolder []mention
	after            []*job
	// contested names a path that it and an earlier line may both write, or is "".
	contested string
}

func (j *job) isSent(name string) bool {
	_, found := slices.BinarySearch(j.inputs, name)
	return found
}

func (j *job) usesInPlace() []*use {
	return slices.DeleteFunc(slices.Clone(j.uses), func(u *use) bool { return u.relative() && !j.inFolder })
}

// A builder makes the tasks of a list, given the disk as it is and what earlier runs have shown.
type builder struct {
	w    *workflow.Workflow
	with workflow.Expansion
	log  *warning.Log
	disk *disk
	jobs []*job
	// folder is the absolute path of the list's folder. results names the one that holds a folder for each task.
	folder, results string
	// Nothing within the untracked folders is watched. In the temporary ones, only files that lines name are.
	untracked, temporary []string

	// uses are by path, in the order of the list, and paths has their keys.
	uses  map[string][]*use
	paths *pathset.Set
	// made holds the folders that lines make, and inPlace the paths that they write where they lie.
	made, inPlace map[string]bool
	// moved queues the lines that have moved to the list's folder, so that those they share files with follow.
	moved []*job
	// sentFolders has the lines that each folder is an input of.
	sentFolders map[string][]*job
	// onlyOutputs remembers for each folder whether it holds nothing but the lines' outputs.
	onlyOutputs map[string]bool
}

func build(w *workflow.Workflow, lines []*line, with workflow.Expansion, log *warning.Log) error {
	b := newBuilder(w, with, log)
	for _, l := range lines {
		b.jobs = append(b.jobs, &job{line: l})
		for _, name := range l.outputs {
			if b.disk.written[name] == 0 {
				b.disk.written[name] = l.number
			}
		}
	}
	for _, j := range b.jobs {
		b.findInputs(j)
	}
	b.findUses()
	if err := b.protectList(); err != nil {
		return err
	}
	b.settleGuesses()
	b.chooseFolders()
	b.order()

	var keeps []string
	for _, j := range b.jobs {
		t := b.task(j)
		w.Tasks = append(w.Tasks, t)
		// A file that another line reads is wanted at home too.
		w.Results = append(w.Results, t.Outputs[1:]...)
		keeps = append(keeps, t.Command.Keep)
	}
	slices.Sort(w.Results)
	w.Results = append(w.Results, keeps...)
	return nil
}

func newBuilder(w *workflow.Workflow, with workflow.Expansion, log *warning.Log) *builder {
	b := &builder{
		w: w, with: with, log: log, disk: newDisk(w), results: resultsFolder(w.Path),
		uses: map[string][]*use{}, made: map[string]bool{}, inPlace: map[string]bool{},
		sentFolders: map[string][]*job{}, onlyOutputs: map[string]bool{},
	}
	b.folder = b.disk.locate(".")
	b.untracked = []string{"/dev", "/proc", "/sys", b.disk.locate(b.results), b.disk.locate(workflow.ReservedFolder)}
	for _, name := range []string{"/tmp", "/var/tmp", filepath.ToSlash(filepath.Clean(os.TempDir()))} {
		if resolved := b.disk.resolveFolder(name); resolved != b.folder {
			b.temporary = append(b.temporary, name, resolved)
		}
	}
	return b
}

// findInputs decides part of every stored recipe, so a change here reruns finished lines.
func (b *builder) findInputs(j *job) {
	for _, name := range j.names(b.disk) {
		isWritten := slices.Contains(j.outputs, name) || slices.Contains(j.doubtful, name)
		if isWritten || pathset.Holds(b.results, name) || name == "." {
			continue
		}
		found := b.disk.look(name)
		isUsers := found != absent && !pathset.Holds(workflow.ReservedFolder, name)
		inExistingFolder := b.disk.look(path.Dir(name)) == folder
		switch {
		case path.IsAbs(name):
			j.namesThisMachine = j.namesThisMachine || isPersonal(name) && (found != absent || inExistingFolder)
		case !workflow.Inside(name):
			continue // it cannot be sent
		case b.disk.written[name] > 0, isUsers:
			j.inputs = append(j.inputs, name)
			if found == folder {
				located := b.disk.resolveFolder(b.disk.locate(name))
				b.sentFolders[located] = append(b.sentFolders[located], j)
			}
		case path.Dir(name) != "." && inExistingFolder:
			j.folders = append(j.folders, path.Dir(name)) // it may mean to write there
		}
	}
}

func (b *builder) protectList() error {
	var errs errlist.List
	for _, u := range b.uses[b.disk.locate(filepath.Base(b.w.Path))] {
		if u.Access.Creates() {
			errs.Add(fmt.Errorf("%s:%d: it would replace this list of commands; write to another file",
				b.w.Path, u.job.number))
		}
	}
	return errs.Err()
}

func (b *builder) task(j *job) workflow.Task {
	keep := path.Join(b.results, j.id)
	t := workflow.Task{ID: j.id, Kind: path.Base(j.program), Line: j.number, Outputs: []string{keep}}
	if j.program == "" {
		t.Kind = "shell"
	}
	t.Command = &workflow.Command{Template: t.Kind, Keep: keep, Shown: j.text, Identity: identity(j, keep)}
	t.Command.InPlace = j.inPlace()
	// A line cannot state its cores, so it gets the threads that it would get in the user's shell.
	t.Command.OwnThreads = true
	if j.inFolder {
		t.Command.Script = script(j.code, keep, nil, b.w.Dir)
	} else {
		t.Command.Script = script(j.code, keep, append(b.madeFolders(j), j.folders...), "")
		t.Inputs = slices.DeleteFunc(j.inputs, func(name string) bool { return b.isNoInput(j, name) })
		t.Outputs = append(t.Outputs, j.outputs...)
	}
	for _, parent := range j.after {
		t.After = append(t.After, parent.id)
	}
	if j.local || j.namesThisMachine || t.Command.InPlace != nil {
		t.Where = []string{"device"}
	}
	if j.program != "" && !strings.Contains(j.program, "/") && !isBuiltin(j.program) && !j.ownPath {
		t.Command.Needs = []string{j.program}
	}
	b.warn(j, t.Where != nil)
	return t
}

// isNoInput is for a word that only happens to be the name of a file which is written later, or in place.
func (b *builder) isNoInput(j *job, name string) bool {
	return b.disk.written[name] > j.number || b.inPlace[b.disk.locate(name)]
}

// madeFolders are those that earlier lines have made in their own private folders, and this one needs.
func (b *builder) madeFolders(j *job) (names []string) {
	for _, u := range j.uses {
		parent := b.uses[path.Dir(u.Path)]
		if !u.relative() || parent == nil {
			continue
		}
		if parent[0].Access == workflow.MakesFolder && parent[0].job.number < j.number {
			names = append(names, path.Dir(u.name))
		}
	}
	return names
}

func (j *job) inPlace() *workflow.InPlace {
	uses := j.usesInPlace()
	readsVariables := j.local && j.variables != nil
	if len(uses) == 0 && !j.inFolder && !readsVariables {
		return nil
	}
	described := &workflow.InPlace{InFolder: j.inFolder, Incomplete: j.incomplete, Variables: j.variables}
	for _, u := range uses {
		described.Uses = append(described.Uses, u.PathUse)
	}
	return described
}

func (b *builder) warn(j *job, onDevice bool) {
	switch {
	case j.incomplete:
		b.log.Note(j.number, "a line whose files are worked out as it runs keeps the whole list on this machine, "+
			"and it and the lines below it run every time", j.text)
	case j.inFolder:
		b.log.Note(j.number, "a line whose files cannot be sent with it runs in this folder, on this machine", j.text)
	case onDevice:
		b.log.Note(j.number, "a command that uses this machine's own paths or variables stays on it", j.text)
	}
	if j.contested != "" {
		b.log.Note(j.number, "lines that may write the same file or folder run one at a time; "+
			"give each its own to run them side by side", endOf(j.contested))
	}
	if j.inFolder {
		return
	}
	for _, name := range j.doubtful {
		// After cd to an absolute folder, it is written in place.
		inPlace := func(u *use) bool { return !u.relative() && path.Base(u.name) == path.Base(name) }
		if !slices.ContainsFunc(j.uses, inPlace) {
			b.log.Note(j.number, "a file that a line may not leave is kept only under "+b.results, name)
		}
	}
}

// endOf shortens a path at its start, since a warning would cut off its end.
func endOf(name string) string {
	const longest = 70
	if runes := []rune(name); len(runes) > longest {
		return "…" + string(runes[len(runes)-longest:])
	}
	return name
}

var systemFolders = []string{"/dev", "/bin", "/sbin", "/usr", "/proc"}

// isPersonal reports whether an absolute path is one that another machine would not have.
func isPersonal(name string) bool {
	holdsName := func(system string) bool { return pathset.Holds(system, name) }
	return name != "/" && !slices.ContainsFunc(systemFolders, holdsName)
}
