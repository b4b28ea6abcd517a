package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/units"
)

// Table is a sheet that is being read, with what is wrong in it so far.
type Table struct {
	*Sheet
	Path     string
	Errs     errlist.List
	Warnings []string
}

// Open parses a text as Parse does, and keeps the faults of its rows in the table.
func Open(path, text string, isHeader func(Header) bool) (t *Table, err error) {
	t = &Table{Path: path}
	t.Sheet, err = Parse(path, text, isHeader, &t.Errs)
	return t, err
}

// Failf records a fault at a line.
func (t *Table) Failf(line int, format string, args ...any) {
	t.Errs.AddLazily(func() error { return fmt.Errorf("%s:%d: %s", t.Path, line, fmt.Sprintf(format, args...)) })
}

// Warnf records a warning about the whole table.
func (t *Table) Warnf(format string, args ...any) {
	t.Warnings = append(t.Warnings, t.Path+": "+fmt.Sprintf(format, args...))
}

// Column is Header.Find, with its error recorded.
func (t *Table) Column(isUnit func(string) bool, names ...string) Column {
	column, err := t.Header.Find(isUnit, names...)
	if err != nil {
		t.Failf(t.HeaderLine, "%v", err)
	}
	return column
}

// notMeasured lists what programs and people write for a value that was not measured.
var notMeasured = []string{"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}

// startsAsNumber matches a unit such as "1000 s", which would run together with the digits of a cell.
var startsAsNumber = regexp.MustCompile(`^(?:[\d.,_]|[eE][-+]?\d)`)

// Quantity reads a cell as a number, which takes the heading's unit if it has none of its own. It returns
// nil for a cell that holds nothing, and after recording a fault.
func (t *Table) Quantity(row Row, column Column, notation Notation, parse func(string) (float64, error)) *float64 {
	cell := row.Cell(column)
	if slices.Contains(notMeasured, strings.ToLower(cell)) {
		return nil
	}
	text, err := notation.Plain(cell)
	if err != nil {
		t.Failf(row.Line, "%s: %v", column.Heading, err)
		return nil
	}
	if _, err := units.ParseNumber(text); err == nil {
		text += column.Unit
	}
	value, err := parse(text)
	if err != nil {
		t.Failf(row.Line, "%s: %v", column.Heading, err)
		return nil
	}
	if startsAsNumber.MatchString(column.Unit) {
		t.Failf(t.HeaderLine, "%s: %q is no unit; write one such as s or MB, or none", column.Heading, column.Unit)
	}
	return &value
}

// IsTimeUnit reports whether a word is a unit of time.
func IsTimeUnit(unit string) bool { return isUnit(unit, units.ParseSeconds) }

// IsSizeUnit lets a doubtful spelling such as Mb pass, so that it is refused and not overlooked. A prefix
// alone does not count, since the end of a heading such as input_k may mean anything.
func IsSizeUnit(unit string) bool {
	isPrefix := len(unit) == 1 && !strings.EqualFold(unit, "B")
	return !isPrefix && isUnit(unit, units.ParseBytes)
}

func isUnit(unit string, parse func(string) (float64, error)) bool {
	_, err := parse("1 " + strings.ToLower(unit))
	return err == nil
}
