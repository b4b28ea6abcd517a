package history

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/sheet"
	"github.com/tierwise/tierwise/internal/units"
)

type parser = func(string) (float64, error)

func (t *table) column(isUnit func(string) bool, names ...string) sheet.Column {
	column, err := t.Header.Find(isUnit, names...)
	if err != nil {
		t.failf(t.HeaderLine, "%v", err)
	}
	return column
}

// nothing lists what programs and people write for a value that was not measured.
var nothing = []string{"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none"}

// quantity is nil for a cell that holds nothing, or a fault. A bare number takes the heading's unit.
func (t *table) quantity(row sheet.Row, column sheet.Column, notation sheet.Notation, parse parser) *float64 {
	cell := row.Cell(column)
	if slices.Contains(nothing, strings.ToLower(cell)) {
		return nil
	}
	text, err := notation.Plain(cell)
	var value float64
	if err == nil {
		if column.Unit != "" && isBare(text) {
			text += column.Unit
		}
		value, err = parse(text)
	}
	if err != nil {
		t.failf(row.Line, "%s: %v", column.Heading, err)
		return nil
	}
	return &value
}

func isBare(text string) bool {
	_, err := units.ParseNumber(text)
	return err == nil
}

func (t *table) kind(row sheet.Row, column sheet.Column) string {
	kind := row.Cell(column)
	if kind == "" || kind == "-" {
		t.failf(row.Line, "%s: it is empty; say which kind of task this was", column.Heading)
	}
	return kind
}

// percentOf reads a use of CPU, where 100 is one core, as seconds.
func percentOf(runtime float64) parser {
	return func(text string) (float64, error) {
		percent, err := units.ParseNumber(strings.TrimSuffix(text, "%"))
		seconds := percent / 100 * runtime
		if math.IsInf(seconds, 0) {
			return 0, fmt.Errorf("%q is too large", text)
		}
		return seconds, err
	}
}
