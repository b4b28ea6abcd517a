package history

import (
	"fmt"
	"math"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

type parser = func(string) (float64, error)

func (t *table) kind(row sheet.Row, column sheet.Column) string {
	kind := row.Cell(column)
	if kind == "" || kind == "-" {
		t.Failf(row.Line, "%s: it is empty; say which kind of task this was", column.Heading)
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
