package history

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

// These are the headings that each column may have. If a file has several from one list, the earliest
// counts: beside "kind", "name" is the task's own name, and beside "duration", "time" is the time of day.
var (
	kindNames    = []string{"kind", "category", "step", "process", "name"}
	runtimeNames = []string{"runtime", "seconds", "duration", "time"}
	inputNames   = []string{"input size", "input bytes", "input", "size"}
	outputNames  = []string{"output size", "output bytes", "output"}
	memoryNames  = []string{"peak memory", "memory", "mem"}
	cpuNames     = []string{"cpu time", "cpu seconds", "cpu", "%cpu"}
	statusNames  = []string{"status", "state", "exit code", "exit status", "exit"}
)

var (
	successes = []string{
		"ok", "success", "succeeded", "successful", "completed", "complete", "done", "finished", "passed", "cached",
	}
	failures = []string{
		"failed", "fail", "failure", "error", "aborted", "cancelled", "canceled", "killed", "timeout", "out_of_memory",
		"skipped", "stopped", "running", "pending", "queued", "submitted",
	}
)

func isCPUUnit(unit string) bool { return unit == "%" || sheet.IsTimeUnit(unit) }

func isCSV(h sheet.Header) bool {
	return h.Has(nil, kindNames...) && h.Has(sheet.IsTimeUnit, runtimeNames...)
}

func readCSV(t *table) (records []Record) {
	kind := t.Column(nil, kindNames...)
	status := t.Column(nil, statusNames...)
	runtime := t.Column(sheet.IsTimeUnit, runtimeNames...)
	cpu := t.Column(isCPUUnit, cpuNames...)
	input := t.Column(sheet.IsSizeUnit, inputNames...)
	output := t.Column(sheet.IsSizeUnit, outputNames...)
	memory := t.Column(sheet.IsSizeUnit, memoryNames...)
	if strings.Contains(cpu.Heading, "%") {
		cpu.Unit = "%"
	}
	t.warnOfMisspelt(kind, status, runtime, cpu, input, output, memory)
	notation := t.Notation(runtime, cpu, input, output, memory)
	for _, row := range t.Rows {
		succeeded := t.readStatus(row, status)
		if !succeeded {
			continue
		}
		seconds := t.Quantity(row, runtime, notation, units.ParseSeconds)
		r := Record{
			Kind:        t.kind(row, kind),
			InputBytes:  t.Quantity(row, input, notation, units.ParseBytes),
			OutputBytes: t.Quantity(row, output, notation, units.ParseBytes),
			Memory:      t.Quantity(row, memory, notation, units.ParseBytes),
		}
		if seconds == nil {
			continue
		}
		r.Seconds = *seconds
		r.CPU = t.Quantity(row, cpu, notation, func(text string) (float64, error) {
			if strings.HasSuffix(text, "%") {
				return percentOf(r.Seconds)(text)
			}
			return units.ParseSeconds(text)
		})
		records = append(records, r)
	}
	return records
}

// readStatus reports whether a row's task succeeded. In a table with no status, all did.
func (t *table) readStatus(row sheet.Row, status sheet.Column) bool {
	if !status.Exists() {
		return true
	}
	word := strings.ToLower(row.Cell(status))
	if code, err := strconv.Atoi(word); err == nil {
		return code == 0
	}
	success := slices.Contains(successes, word)
	if !success && !slices.Contains(failures, word) {
		t.Failf(row.Line, "%s: %q does not say whether the task succeeded; write ok, failed or an exit code",
			status.Heading, row.Cell(status))
	}
	return success
}

func runtimes(records []Record) []float64 {
	seconds := make([]float64, len(records))
	for i, r := range records {
		seconds[i] = r.Seconds
	}
	return seconds
}

// warnOfMisspelt points out a heading that is passed over but looks meant for an optional column.
func (t *table) warnOfMisspelt(read ...sheet.Column) {
	optional := slices.Concat(inputNames[:2], outputNames[:2], memoryNames[:2], statusNames[:1])
	for _, heading := range t.Header {
		if slices.ContainsFunc(read, func(c sheet.Column) bool { return c.Heading == heading }) {
			continue
		}
		name := spelling.Nearest(strings.ToLower(heading), optional)
		if name != "" && !t.Header.Has(sheet.IsSizeUnit, name) {
			t.Warnf("the column %q is not read; did you mean %q?", heading, name)
		}
	}
}
