package sheet

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
)

var totalLabel = regexp.MustCompile(`(?i)^(?:(?:grand|sum|overall) )?(?:totals?|sum)\s*:?$`)

// RefuseTotal records a fault if the last row could be a total: it is labelled as one, and the last
// of the values is the sum of the others. A task may well be named total, so it is never left out.
func (t *Table) RefuseTotal(values []float64) {
	if endsInSum(values) {
		t.refuseLabelledRow()
	}
}

// RefuseBareTotal does the same for a table whose columns have no known meaning. A row with any
// value of its own, which is neither a label nor a sum, is no total.
func (t *Table) RefuseBareTotal() {
	if len(t.Rows) == 0 {
		return
	}
	cells := t.Rows[len(t.Rows)-1].Cells
	if !slices.ContainsFunc(cells, totalLabel.MatchString) {
		return
	}
	sums := 0
	for i, cell := range cells {
		switch {
		case cell == "" || totalLabel.MatchString(cell):
		case endsInSum(t.numbers(i)):
			sums++
		default:
			return
		}
	}
	if sums > 0 {
		t.refuseLabelledRow()
	}
}

// numbers has 0 for a cell that holds none.
func (t *Table) numbers(column int) []float64 {
	values := make([]float64, len(t.Rows))
	for i, row := range t.Rows {
		values[i], _ = strconv.ParseFloat(strings.Replace(row.Cells[column], ",", ".", 1), 64)
	}
	return values
}

func endsInSum(values []float64) bool {
	if len(values) < 3 {
		return false
	}
	last := len(values) - 1
	sum := floats.Sum(values[:last])
	return sum > 0 && math.Abs(values[last]-sum) <= sum/1000
}

func (t *Table) refuseLabelledRow() {
	row := t.Rows[len(t.Rows)-1]
	if label := slices.IndexFunc(row.Cells, totalLabel.MatchString); label >= 0 {
		t.Failf(row.Line, "%q could be a task or the total of the rows above; "+
			`start the line with "# " if it is a total, and else move it up`, row.Cells[label])
	}
}
