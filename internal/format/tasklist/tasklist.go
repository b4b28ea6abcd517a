// Package tasklist reads a CSV file with a row for each task. Its tasks can be planned but not run.
package tasklist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/joblist"
	"github.com/tierwise/tierwise/internal/format/sheet"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// These are the headings that each column may have. If a file has several from one list, the earliest counts.
var (
	nameNames    = []string{"name", "task", "task name", "id", "task id", "job"}
	kindNames    = []string{"kind", "category", "type"}
	runtimeNames = []string{"runtime", "complexity", "seconds", "duration", "time", "length"}
	inputNames   = []string{"input size", "input bytes", "input", "data size", "size"}
	resultNames  = []string{"result size", "result bytes", "result", "output size", "output bytes", "output"}
	coreNames    = []string{"cores", "cpus"}
	memoryNames  = []string{"memory", "mem"}
	afterNames   = []string{"after", "parents", "depends on"}
)

func isHeader(h sheet.Header) bool {
	named := h.Has(nil, nameNames...) || h.Has(nil, kindNames...)
	timed := h.Has(sheet.IsTimeUnit, runtimeNames...)
	sized := h.Has(sheet.IsSizeUnit, inputNames...)
	return named && (timed || sized) || timed && sized
}

// Matches reports whether a text has the header of a list of tasks near its top.
func Matches(text string) bool { return sheet.HasHeader(text, isHeader) }

type columns struct{ name, kind, runtime, input, result, cores, memory, after sheet.Column }

func findColumns(t *sheet.Table) columns {
	c := columns{
		name:    t.Column(nil, nameNames...),
		kind:    t.Column(nil, kindNames...),
		runtime: t.Column(sheet.IsTimeUnit, runtimeNames...),
		input:   t.Column(sheet.IsSizeUnit, inputNames...),
		result:  t.Column(sheet.IsSizeUnit, resultNames...),
		cores:   t.Column(nil, coreNames...),
		memory:  t.Column(sheet.IsSizeUnit, memoryNames...),
		after:   t.Column(nil, afterNames...),
	}
	if strings.EqualFold(c.runtime.Unit, "MI") { // millions of instructions, for sites whose speed is in MIPS
		c.runtime.Unit = ""
	}
	return c
}

// Read fills in w, whose Path is for messages.
func Read(text string, w *workflow.Workflow, log *warning.Log) error {
	t, err := sheet.Open(w.Path, text, isHeader)
	if errors.Is(err, sheet.ErrNoHeader) {
		const help = "a list of tasks has the columns name, kind, runtime (or complexity), input size and result size"
		return fmt.Errorf("%s:1: %w; %s", w.Path, err, help)
	}
	if err != nil {
		return err
	}
	c := findColumns(t)
	c.checkOthers(t, log)
	notation := t.Notation(c.runtime, c.input, c.result, c.cores, c.memory)
	lines := make(map[string]int, len(t.Rows))
	var seconds []float64
	for _, row := range t.Rows {
		task := c.task(t, row, notation, w)
		seconds = append(seconds, task.BaseRuntime())
		if task.ID == "" {
			t.Failf(row.Line, "%s: it is empty; name the task", c.name.Heading)
		} else if first, taken := lines[task.ID]; taken {
			t.Failf(row.Line, "%s: %q is repeated from line %d; names must differ", c.name.Heading, task.ID, first)
		}
		lines[task.ID] = row.Line
		w.Tasks = append(w.Tasks, task)
	}
	t.RefuseTotal(seconds)
	c.warnOfBareMemory(t, log)
	joblist.NoteUntimed(w, log)
	return t.Errs.Err()
}

func (c *columns) warnOfBareMemory(t *sheet.Table, log *warning.Log) {
	if !c.memory.Exists() || c.memory.Unit != "" {
		return
	}
	var column units.MemoryColumn
	for _, row := range t.Rows {
		text := column.Add(row.Cell(c.memory))
		if text != "" {
			log.Note(t.HeaderLine, text, c.memory.Heading)
		}
	}
}

// checkOthers refuses a heading that looks meant for a column that is otherwise absent.
func (c *columns) checkOthers(t *sheet.Table, log *warning.Log) {
	var absent []string
	read := []sheet.Column{c.name, c.kind, c.runtime, c.input, c.result, c.cores, c.memory, c.after}
	allNames := [][]string{
		nameNames, kindNames, runtimeNames, inputNames, resultNames, coreNames, memoryNames, afterNames,
	}
	for i, names := range allNames {
		if !read[i].Exists() {
			absent = append(absent, names...)
		}
	}
	for _, heading := range t.Header {
		if heading == "" || slices.ContainsFunc(read, func(c sheet.Column) bool { return c.Heading == heading }) {
			continue
		}
		name, _, _ := strings.Cut(strings.ReplaceAll(heading, "_", " "), "(")
		if near := spelling.Nearest(name, absent); near != "" && len(near) > 5 {
			t.Failf(t.HeaderLine, "there is no column %q; did you mean %q?", heading, near)
		} else {
			log.Note(t.HeaderLine, "a column with another heading is not read", heading)
		}
	}
}

func (c *columns) task(t *sheet.Table, row sheet.Row, notation sheet.Notation, w *workflow.Workflow) workflow.Task {
	task := workflow.Task{ID: row.Cell(c.name), Kind: row.Cell(c.kind), Line: row.Line}
	task.Runtime = t.Quantity(row, c.runtime, notation, units.ParseSeconds)
	if !c.name.Exists() {
		task.ID = strconv.Itoa(len(w.Tasks) + 1)
	}
	if task.Kind == "" {
		task.Kind = "task"
	}
	file := func(column sheet.Column, suffix string) []string {
		size := t.Quantity(row, column, notation, units.ParseBytes)
		if size == nil || *size == 0 {
			return nil
		}
		w.Files = append(w.Files, workflow.File{Name: task.ID + suffix, Size: size})
		return []string{task.ID + suffix}
	}
	task.Inputs = file(c.input, ".in")
	task.Outputs = file(c.result, ".out")
	cores := t.Quantity(row, c.cores, notation, units.ParseNumber)
	if cores != nil {
		task.Cores = *cores
	}
	memory := t.Quantity(row, c.memory, notation, units.ParseBytes)
	if memory != nil {
		task.Memory = *memory
	}
	separates := func(r rune) bool { return strings.ContainsRune(",;|", r) }
	for id := range strings.FieldsFuncSeq(row.Cell(c.after), separates) {
		task.After = append(task.After, strings.TrimSpace(id))
	}
	return task
}
