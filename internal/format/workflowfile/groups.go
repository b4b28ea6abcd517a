package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

// A rowGroup holds the rows that agree in the columns under by. It has a list of cells for each column.
type rowGroup [][]string

// cells returns what a column holds for a value of the axis: one cell, or one for each row of a group.
func (t *table) cells(value, column int) []string {
	switch {
	case t.groups == nil:
		return t.rows[value][column : column+1]
	case slices.Contains(t.by, column):
		return t.groups[value][column][:1]
	}
	return t.groups[value][column]
}

// groupingColumns reads the names under by, which are nil if it is absent.
func (sd *stepDecoder) groupingColumns(by document.Node) []string {
	if !by.Exists() {
		return nil
	}
	names := []string{}
	for item := range by.Items() {
		names = append(names, sd.eachValues(item, "the name of a column")...)
	}
	if len(names) == 0 {
		by.Failf("name the column whose equal cells make a group, or remove by")
	}
	return names
}

// group gathers a sheet's rows by the named columns, in the order in which the groups first appear.
func (t *table) group(s *sheet.Table, by []string) {
	for _, name := range by {
		column := findField(t.columns, name)
		if column < 0 {
			s.Failf(s.HeaderLine, "there is no column %q to group by; %s", name, spelling.Suggest(name, t.columns))
			return
		}
		t.by = append(t.by, column)
	}
	refuseEqualRows(s)
	t.groups = []rowGroup{}
	index := map[string]int{}
	var firstRows []sheet.Row
	for _, row := range s.Rows {
		key := t.keyOf(row)
		id := rowID(key)
		i, known := index[id]
		if !known {
			i = len(t.groups)
			index[id] = i
			t.ids = append(t.ids, id)
			t.groups = append(t.groups, make(rowGroup, len(t.columns)))
			firstRows = append(firstRows, row)
		}
		empty := slices.IndexFunc(key, func(cell string) bool { return strings.TrimSpace(cell) == "" })
		if empty >= 0 {
			s.Failf(row.Line, "%s is empty; it says which group the row is in, so fill it in", t.columns[t.by[empty]])
		} else if !slices.Equal(key, t.keyOf(firstRows[i])) {
			s.Failf(row.Line, "this row and that on line %d differ, but their groups would both be named %.80q; "+
				"spell them alike, or rename one", firstRows[i].Line, id)
		}
		for column, cell := range row.Cells {
			t.groups[i][column] = append(t.groups[i][column], cell)
		}
	}
}

// keyOf returns a row's cells in the columns under by.
func (t *table) keyOf(row sheet.Row) []string {
	key := make([]string, len(t.by))
	for i, column := range t.by {
		key[i] = row.Cells[column]
	}
	return key
}

func refuseEqualRows(s *sheet.Table) {
	lines := make(map[string]int, len(s.Rows))
	for _, row := range s.Rows {
		whole := strings.Join(row.Cells, "\x00") // no text file holds a NUL
		if first, seen := lines[whole]; seen {
			s.Failf(row.Line, "the row is repeated from line %d in every cell; "+
				"remove one of the rows, or add a column that tells them apart", first)
			continue
		}
		lines[whole] = row.Line
	}
}
