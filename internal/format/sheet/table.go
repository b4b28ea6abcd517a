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

// Open is Parse for a table.
func Open(path, text string, isHeader func(Header) bool) (t *Table, err error) {
	t = &Table{Path: path}
	t.Sheet, err = Parse(path, text, isHeader, &t.Errs)
	return t, err
}

// Failf records a fault at a line.
func (t *Table) Failf(line int, format string, args ...any) {
	t.Errs.AddLazily(func() error { return fmt.Errorf("%s:%d: %s", t.Path, line, fmt.Sprintf(format, args...)) })
}

// Warnf records a doubt about the whole table.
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

// nothing lists what programs and people write for a value that was not measured.
var nothing = []string{"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}

// scaled matches what would join the digits of a cell, were it taken for a unit.
var scaled = regexp.MustCompile(`^(?:[\d.,_]|[eE][-+]?\d)`)

// Quantity is nil for a cell that holds nothing, or a fault. A bare number takes the heading's unit.
func (t *Table) Quantity(row Row, column Column, notation Notation, parse func(string) (float64, error)) *float64 {
	cell := row.Cell(column)
	if slices.Contains(nothing, strings.ToLower(cell)) {
		return nil
	}
	text, err := notation.Plain(cell)
	var value float64
	if err == nil {
		if _, unbare := units.ParseNumber(text); unbare == nil {
			text += column.Unit
		}
		value, err = parse(text)
		if err == nil && scaled.MatchString(column.Unit) {
			t.Failf(t.HeaderLine, "%s: %q is no unit; write one such as s or MB, or none", column.Heading, column.Unit)
		}
	}
	if err != nil {
		t.Failf(row.Line, "%s: %v", column.Heading, err)
		return nil
	}
	return &value
}

// IsTimeUnit reports whether a word is a unit of time.
func IsTimeUnit(unit string) bool { return isUnit(unit, units.ParseSeconds) }

// IsSizeUnit lets a doubtful spelling such as Mb pass, so that it is refused and not overlooked.
func IsSizeUnit(unit string) bool { return isUnit(unit, units.ParseBytes) }

func isUnit(unit string, parse func(string) (float64, error)) bool {
	_, err := parse("1 " + strings.ToLower(unit))
	return err == nil
}
