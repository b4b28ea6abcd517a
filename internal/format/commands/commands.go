// Package commands reads a text file with one shell command on each line, as GNU parallel does.
//
// The lines must give what they would give one by one. Where it can, a line runs in a private folder
// on any site, and the files that it names are sent with it. Otherwise it uses them in place on the
// device, after the earlier lines that use them too.
package commands

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// lines yields those that are neither empty nor comments, with their numbers.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' {
				continue
			}
			if !yield(number, line) {
				return
			}
		}
	}
}

// Share is the fraction of a text's first lines that start a program that can be found from dir.
func Share(text, dir string) float64 {
	const sampled = 20
	found := 0.0
	seen := 0.0
	p := newParser()
	for _, text := range lines(text) {
		if l, err := p.parse(text); err == nil && l.startsProgram(dir) {
			found++
		}
		seen++
		if seen == sampled {
			break
		}
	}
	return found / max(1, seen)
}

// Read fills in w, whose Path and Dir must be set.
func Read(text string, w *workflow.Workflow, log *warning.Log) error {
	if countLines(text) > limit.Tasks {
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	all, err := parseLines(text, w)
	if err != nil {
		return err
	}
	listPath := w.Path
	dir := w.Dir
	w.Expand = func(with workflow.Expansion) (*workflow.Workflow, error) {
		again := &workflow.Workflow{Path: listPath, Dir: dir, Expand: w.Expand}
		return again, build(again, all, with, &warning.Log{})
	}
	return build(w, all, workflow.Expansion{}, log)
}

func countLines(text string) (count int) {
	for range lines(text) {
		count++
	}
	return count
}

func parseLines(text string, w *workflow.Workflow) ([]*line, error) {
	var all []*line
	var errs errlist.List
	repeats := map[string]int{}
	p := newParser()
	for number, text := range lines(text) {
		l, err := p.parse(text)
		if err != nil {
			errs.Add(fmt.Errorf("%s:%d: %w; each line must be a whole command", w.Path, number, err))
			continue
		}
		if cause := l.refusal(); cause != "" {
			errs.Add(fmt.Errorf("%s:%d: %s", w.Path, number, cause))
		}
		l.number = number
		l.id = idOf(text)
		repeats[l.id]++
		if repeats[l.id] > 1 {
			l.id += fmt.Sprint("-", repeats[l.id])
		}
		all = append(all, l)
	}
	return all, errs.Err()
}

// refusal says why a line cannot be a task, or is "".
func (l *line) refusal() string {
	switch {
	case l.setsState:
		return fmt.Sprintf("%q changes only its own shell, since each line runs apart; "+
			"join it to the commands that need it with &&", l.text)
	case l.appendsToUnknown:
		return "it appends to a file whose name is worked out as it runs, so a rerun would append twice; " +
			"write the name out, or use >"
	}
	return ""
}

var notInIDs = regexp.MustCompile(`[^A-Za-z0-9]+`)

// idOf follows from the command alone, so that adding a line reruns no other.
func idOf(text string) string {
	const longest = 40
	words := notInIDs.ReplaceAllString(text[:min(len(text), longest)], "-")
	sum := sha256.Sum256([]byte(text))
	return strings.TrimLeft(strings.TrimRight(words, "-")+"-"+hex.EncodeToString(sum[:4]), "-")
}

// resultsFolder holds a folder for each task of a list.
func resultsFolder(listPath string) string {
	name := filepath.Base(listPath)
	for range 2 { // jobs.txt.gz has two endings
		if stem := strings.TrimSuffix(name, path.Ext(name)); stem != "" {
			name = stem
		}
	}
	return name + ".results"
}
