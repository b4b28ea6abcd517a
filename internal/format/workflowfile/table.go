package workflowfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/sheet"
	"github.com/tierwise/tierwise/internal/format/source"
	"github.com/tierwise/tierwise/internal/format/tree"
)

// A table is a CSV file. Every row has a cell for every column, and the first cells all differ.
type table struct {
	columns []string
	rows    [][]string
}

// readTable reads the CSV file that a node names for an axis, or records why not and returns nil.
func (sc *scope) readTable(node tree.Node, axis string) *table {
	name := node.Text("the name of a CSV file")
	if name == "" {
		return nil
	}
	at, listed := sc.source(name)
	if at == "" {
		return nil
	}
	text, err := source.Load(at)
	if err != nil {
		node.Failf("%v", err)
		return nil
	}
	t, warnings, err := parseTable(name, text.Body, sc.columnsUsed(axis))
	if warnings = append(text.Warnings, warnings...); warnings != nil {
		node.Warnf("%s", strings.Join(warnings, "\n  "))
	}
	switch {
	case err != nil:
		node.Failf("%v", err)
	case listed: // a task may well find nothing to list
	case len(t.rows) == 0:
		node.Failf("%s has no rows; it needs a header that names the columns, then a row for each task", name)
	default:
		sc.w.Sources = append(sc.w.Sources, name)
	}
	return t
}

// columnsUsed lists those that the step's placeholders name.
func (sc *scope) columnsUsed(axis string) (columns []string) {
	for _, text := range scalars(sc.step.body) {
		for _, rest := range strings.Split(text, "{"+axis+".")[1:] {
			column, _, _ := strings.Cut(rest, "}")
			columns = append(columns, column, strings.TrimSuffix(column, pathPart(column, "ext")))
		}
	}
	return columns
}

// openTable finds the header below any title: by a column that is used, else by its having several.
func openTable(name, text string, used []string) (*sheet.Table, error) {
	t, err := sheet.Open(name, text, func(h sheet.Header) bool {
		return slices.ContainsFunc(used, func(column string) bool {
			return slices.ContainsFunc(h, func(heading string) bool { return strings.EqualFold(heading, column) })
		})
	})
	if err == nil {
		return t, nil
	}
	plain, err := sheet.Open(name, text, func(sheet.Header) bool { return true })
	if err != nil || len(plain.Header) > 1 {
		return plain, err
	}
	if t, err = sheet.Open(name, text, func(h sheet.Header) bool { return len(h) > 1 }); err == nil && t.Errs.Err() == nil && len(t.Rows) > 0 {
		t.Warnf("line %d is taken as the header, and what is above it as a title", t.HeaderLine)
		return t, nil
	}
	return plain, nil
}

func parseTable(name, text string, used []string) (_ *table, warnings []string, _ error) {
	s, err := openTable(name, text, used)
	switch {
	case errors.Is(err, sheet.ErrNoHeader):
		return &table{}, nil, nil
	case err != nil:
		return nil, nil, err
	case len(s.Rows) > limit.Tasks:
		return nil, nil, fmt.Errorf("%s: %w", name, limit.ErrTasks)
	}
	seen := make(map[string]int, len(s.Rows))
	for _, column := range s.Header {
		if seen[column]++; seen[column] == 2 && column != "" {
			s.Failf(s.HeaderLine, "two columns are named %q; rename one", column)
		}
	}
	if s.DecimalCommas() {
		usePoints(s)
	}
	dropTotal(s)
	t := &table{columns: s.Header, rows: make([][]string, len(s.Rows))}
	clear(seen)
	for i, row := range s.Rows {
		switch first := row.Cells[0]; {
		case first == "":
			s.Failf(row.Line, "the first cell is empty; it names the row's task, so fill it in")
		case seen[first] > 0:
			s.Failf(row.Line, "%q is repeated from line %d; the first column names each row's task, so put one whose values differ first", first, seen[first])
		default:
			seen[first], t.rows[i] = row.Line, row.Cells
		}
	}
	if err := s.Errs.Err(); err != nil {
		return nil, nil, err
	}
	return t, s.Warnings, nil
}

// dropTotal leaves out a last row that only sums up a column.
func dropTotal(s *sheet.Table) {
	last := len(s.Rows) - 1
	if last < 0 || !sheet.IsTotal(s.Rows[last].Cells, make([]float64, 3)) {
		return
	}
	for i := range s.Header {
		values := make([]float64, len(s.Rows))
		for j, row := range s.Rows {
			values[j], _ = strconv.ParseFloat(row.Cells[i], 64)
		}
		if values[last] != 0 && sheet.IsTotal(s.Rows[last].Cells, values) {
			s.Warnf("the last row is left out, because it is the total of the others")
			s.Rows = s.Rows[:last]
			return
		}
	}
}

// measure matches a number, with any marks that numbers have, and perhaps a unit.
var measure = regexp.MustCompile(`^(?:[-+]?[0-9]+(?:\.[0-9]{3})*(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)? ?[A-Za-zµ%/]{0,7})?$`)

// usePoints rewrites the columns that hold nothing but numbers with decimal commas.
func usePoints(s *sheet.Table) {
	changed := 0
	for i := range s.Header {
		if !slices.ContainsFunc(s.Rows, func(row sheet.Row) bool { return strings.Contains(row.Cells[i], ",") }) ||
			slices.ContainsFunc(s.Rows, func(row sheet.Row) bool { return !measure.MatchString(row.Cells[i]) }) {
			continue
		}
		notation := s.Notation(s.Header.At(i))
		for _, row := range s.Rows {
			plain, err := notation.Plain(row.Cells[i])
			if err != nil {
				s.Failf(row.Line, "%s: %v", s.Header[i], err)
			} else if plain != row.Cells[i] {
				row.Cells[i], changed = plain, changed+1
			}
		}
	}
	if changed > 0 {
		s.Warnf("numbers with a decimal comma are given to tasks with a point (%d in all)", changed)
	}
}
