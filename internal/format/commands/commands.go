// Package commands reads a text file with one shell command on each line, as GNU parallel does.
//
// A task runs in a private folder, so the files that a line names are sent with it, and all that
// it prints or writes is kept.
package commands

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/faults"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/oddity"
	"github.com/tierwise/tierwise/internal/format/shell"
	"github.com/tierwise/tierwise/workflow"
)

// lines yields those that are neither empty nor comments, with their numbers.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(number, line) {
				return
			}
		}
	}
}

// Share is the part of a text's first lines that start a program that can be found from dir.
func Share(text, dir string) float64 {
	const sampled = 20
	found, seen, p := 0.0, 0.0, newParser()
	for _, text := range lines(text) {
		if l, err := p.parse(text); err == nil && l.startsProgram(dir) {
			found++
		}
		if seen++; seen == sampled {
			break
		}
	}
	return found / max(1, seen)
}

type reader struct {
	w   *workflow.Workflow
	log *oddity.Log
	// folder holds a folder for each task.
	folder string
	// doubtful maps the files that a line may or may not leave, to such a line.
	doubtful map[string]int
	disk     disk
	errs     faults.List
}

// Read fills in w, whose Path and Dir must be set.
func Read(text string, w *workflow.Workflow, log *oddity.Log) error {
	name := filepath.Base(w.Path)
	for range 2 { // jobs.txt.gz has two endings
		if stem := strings.TrimSuffix(name, path.Ext(name)); stem != "" {
			name = stem
		}
	}
	r := &reader{w: w, log: log, folder: name + ".results", doubtful: map[string]int{}}
	r.disk = disk{w: w, seen: map[string]entry{}, written: map[string]int{}, matched: map[string][]string{}}
	if strings.Count(text, "\n") > 2*limit.Tasks {
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	var all []*line
	p := newParser()
	for number, text := range lines(text) {
		l, err := p.parse(text)
		if err != nil {
			r.failf(number, "%v; each line must be a whole command", err)
			continue
		}
		if l.number = number; len(all) == limit.Tasks {
			return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
		}
		r.claim(l)
		all = append(all, l)
	}
	repeats := map[string]int{}
	for _, l := range all {
		id := idOf(l.text)
		if repeats[id]++; repeats[id] > 1 {
			id += fmt.Sprint("-", repeats[id])
		}
		w.Tasks = append(w.Tasks, r.task(id, l))
	}
	// A file that another line reads is wanted at home too.
	w.Results = slices.Sorted(maps.Keys(r.disk.written))
	for i := range w.Tasks {
		w.Results = append(w.Results, w.Tasks[i].Command.Keep)
	}
	return r.errs.Err()
}

func (r *reader) failf(number int, format string, args ...any) {
	r.errs.Add(fmt.Errorf("%s:%d: %s", r.w.Path, number, fmt.Sprintf(format, args...)))
}

var notInIDs = regexp.MustCompile(`[^A-Za-z0-9]+`)

// idOf follows from the command alone, so that adding a line reruns no other.
func idOf(text string) string {
	const longest = 40
	words, sum := notInIDs.ReplaceAllString(text[:min(len(text), longest)], "-"), sha256.Sum256([]byte(text))
	return strings.TrimLeft(strings.TrimRight(words, "-")+"-"+hex.EncodeToString(sum[:4]), "-")
}

// claim takes the files that a line redirects to as its outputs, and refuses what cannot work.
func (r *reader) claim(l *line) {
	switch {
	case l.setsState:
		r.failf(l.number, "%q changes only its own shell, since each line runs apart; join it to the commands that need it with &&", l.text)
	case l.appendsTo != "":
		r.failf(l.number, "it appends to %q, which lines that run apart cannot share; let it print, or write a file of its own with >", l.appendsTo)
	}
	for _, name := range l.doubtful {
		r.doubtful[name] = l.number
		r.log.Note(l.number, "a file that a line may not leave is kept only under "+r.folder, name)
	}
	if l.computes {
		r.log.Note(l.number, "a file whose name is worked out as the line runs is not sent with it", l.text)
	}
	for _, name := range l.outputs {
		if first, taken := r.disk.written[name]; taken {
			r.failf(l.number, "line %d writes %q too; give each line a file of its own", first, name)
		} else if r.w.DevicePath(name) == r.w.DevicePath(filepath.Base(r.w.Path)) {
			r.failf(l.number, "it would replace this list of commands")
		} else {
			r.disk.written[name] = l.number
		}
	}
}

func (r *reader) task(id string, l *line) workflow.Task {
	keep := path.Join(r.folder, id)
	t := workflow.Task{ID: id, Kind: path.Base(l.program), Line: l.number, Outputs: append([]string{keep}, l.outputs...)}
	if l.program == "" {
		t.Kind = "shell"
	}
	folders := []string{keep}
	for _, name := range l.names(&r.disk) {
		_, made := r.disk.written[name]
		switch found := r.disk.look(name); {
		case slices.Contains(l.outputs, name), slices.Contains(l.doubtful, name), holds(r.folder, name):
		case r.doubtful[name] > 0 && !made:
			r.failf(l.number, "it names %q, which line %d may not leave; join the two with &&, or write it with a plain >", name, r.doubtful[name])
		case name == ".":
			r.log.Note(l.number, "a command sees only the files that it names, not all of its folder", l.text)
		case path.IsAbs(name):
			l.local = l.local || isPersonal(name) && (found != absent || r.disk.look(path.Dir(name)) == folder)
		case !workflow.Inside(name) && (found != absent || r.disk.look(path.Dir(name)) == folder):
			r.failf(l.number, "%q lies above this file's folder, which a task cannot see; write its absolute path", name)
		case made || found != absent && !holds(workflow.ReservedFolder, name):
			t.Inputs = append(t.Inputs, name)
		case path.Dir(name) != "." && r.disk.look(path.Dir(name)) == folder:
			folders = append(folders, path.Dir(name)) // it may mean to write there
		}
	}
	if l.local {
		t.Where = []string{"device"}
		r.log.Note(l.number, "a command that uses this machine's own paths or variables stays on it", l.text)
	}
	t.Command = &workflow.Command{Script: script(l.text, keep, folders), Template: t.Kind, Keep: keep}
	if l.program != "" && !strings.Contains(l.program, "/") && !isBuiltin(l.program) && !l.ownPath {
		t.Command.Needs = []string{l.program}
	}
	return t
}

func holds(folder, name string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }

// isPersonal reports whether an absolute path is one that another machine would not have.
func isPersonal(name string) bool {
	return !slices.ContainsFunc([]string{"/dev", "/bin", "/sbin", "/usr", "/proc"}, func(system string) bool { return holds(system, name) }) && name != "/"
}

// script keeps what the command prints, and repeats its end for the log. A failed task has no outputs,
// so then the log gets it all.
func script(command, keep string, folders []string) string {
	var quoted []string
	for _, name := range folders {
		quoted = append(quoted, shell.Quote("./"+name))
	}
	stdout, stderr := shell.Quote("./"+keep+"/stdout"), shell.Quote("./"+keep+"/stderr")
	return fmt.Sprintf(`mkdir -p %s || exit
"$(command -v bash || echo sh)" -c %s >%s 2>%s
status=$?; keep=4000; [ $status = 0 ] || keep=+1
tail -c $keep %[3]s; tail -c $keep %[4]s; exit $status`, strings.Join(quoted, " "), shell.Quote(" "+command), stdout, stderr)
}
