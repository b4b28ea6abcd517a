package history

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/sheet"
	"github.com/tierwise/tierwise/internal/format/tree"
	"github.com/tierwise/tierwise/internal/units"
)

// Where a file has several names of one list, the earliest counts: beside a kind, a name is the
// task's own, and beside a duration, a time is of the day.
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
	successes = []string{"ok", "success", "succeeded", "successful", "completed", "complete", "done", "finished", "passed", "cached"}
	failures  = []string{
		"failed", "fail", "failure", "error", "aborted", "cancelled", "canceled", "killed", "timeout", "out_of_memory",
		"skipped", "running", "pending", "queued", "submitted",
	}
)

func isTimeUnit(unit string) bool { return isUnit(unit, units.ParseSeconds) }
func isSizeUnit(unit string) bool { return isUnit(unit, units.ParseBytes) }
func isCPUUnit(unit string) bool  { return unit == "%" || isTimeUnit(unit) }

// isUnit lets a doubtful spelling such as Mb pass, so that it is refused and not overlooked.
func isUnit(unit string, parse parser) bool {
	_, err := parse("1 " + strings.ToLower(unit))
	return err == nil
}

func isCSV(h sheet.Header) bool {
	return h.Has(nil, kindNames...) && h.Has(isTimeUnit, runtimeNames...)
}

func readCSV(t *table) (records []Record) {
	kind, status := t.column(nil, kindNames...), t.column(nil, statusNames...)
	runtime, cpu := t.column(isTimeUnit, runtimeNames...), t.column(isCPUUnit, cpuNames...)
	input, output, memory := t.column(isSizeUnit, inputNames...), t.column(isSizeUnit, outputNames...), t.column(isSizeUnit, memoryNames...)
	if strings.Contains(cpu.Heading, "%") {
		cpu.Unit = "%"
	}
	t.warnOfSlips(kind, status, runtime, cpu, input, output, memory)
	notation := t.Notation(runtime, cpu, input, output, memory)
	for _, row := range t.Rows {
		if status.Exists() && !t.succeeded(row, status) {
			continue
		}
		seconds := t.quantity(row, runtime, notation, units.ParseSeconds)
		r := Record{
			Kind:        t.kind(row, kind),
			InputBytes:  t.quantity(row, input, notation, units.ParseBytes),
			OutputBytes: t.quantity(row, output, notation, units.ParseBytes),
			Memory:      t.quantity(row, memory, notation, units.ParseBytes),
		}
		if seconds == nil {
			continue
		}
		r.Seconds = *seconds
		r.CPU = t.quantity(row, cpu, notation, func(text string) (float64, error) {
			if strings.HasSuffix(text, "%") {
				return percentOf(r.Seconds)(text)
			}
			return units.ParseSeconds(text)
		})
		records = append(records, r)
	}
	return records
}

func (t *table) succeeded(row sheet.Row, status sheet.Column) bool {
	word := strings.ToLower(row.Cell(status))
	if code, err := strconv.Atoi(word); err == nil {
		return code == 0
	}
	success := slices.Contains(successes, word)
	if !success && !slices.Contains(failures, word) {
		t.failf(row.Line, "%s: %q does not say whether the task succeeded; write ok, failed or an exit code", status.Heading, row.Cell(status))
	}
	return success
}

// endsInTotal checks the sum too, since a step may well be named total.
func endsInTotal(records []Record) bool {
	if len(records) < 3 {
		return false
	}
	last, sum := records[len(records)-1], 0.0
	for _, r := range records[:len(records)-1] {
		sum += r.Seconds
	}
	return strings.EqualFold(last.Kind, "total") && math.Abs(last.Seconds-sum) <= sum/1000
}

// warnOfSlips points out a heading that is passed over but looks meant for an optional column.
func (t *table) warnOfSlips(read ...sheet.Column) {
	optional := slices.Concat(inputNames[:2], outputNames[:2], memoryNames[:2], statusNames[:1])
	for _, heading := range t.Header {
		if slices.ContainsFunc(read, func(c sheet.Column) bool { return c.Heading == heading }) {
			continue
		}
		if name := tree.Nearest(strings.ToLower(heading), optional); name != "" && !t.Header.Has(isSizeUnit, name) {
			t.warnf("the column %q is not read; did you mean %q?", heading, name)
		}
	}
}
