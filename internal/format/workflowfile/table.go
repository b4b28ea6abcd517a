package workflowfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

// A table is a CSV file. Every row has a cell for every column, and each row or group an id of its own.
type table struct {
	columns []string
	rows    [][]string
	ids     []string
	// groups is nil unless the rows are grouped, by the columns in by.
	groups []rowGroup
	by     []int
}

// defaultColumn is the one that a placeholder gives if it names none.
func (t *table) defaultColumn() int {
	if t.groups == nil {
		return 0
	}
	return t.by[0]
}

// readTable reads the CSV file that a node names for an axis, or records why not and returns nil.
// Its rows are grouped unless by is nil.
func (sd *stepDecoder) readTable(node document.Node, axis string, by []string) *table {
	name := sd.eachText(node, "the name of a CSV file")
	if name == "" || by != nil && len(by) == 0 {
		return nil
	}
	clean, err := sd.names.Clean(name)
	switch {
	case err != nil:
		node.Failf("%v", err)
		return nil
	case sd.w.Remote.Has(clean):
		node.Failf("%q is on another site, and a sheet is read on the device; "+
			"copy it here, or add a task that does, and name the copy", name)
		return nil
	case sd.names.NamesDevice(name):
		name = clean
	}
	at, listed := sd.locate(name)
	if at == "" {
		return nil
	}
	text, err := textfile.Read(at)
	if unknownSite := sd.w.Remote.UnknownSite(clean); err != nil && unknownSite != "" {
		node.Failf("%q cannot be read: %s", name, unknownSite)
		return nil
	}
	if err != nil {
		node.Failf("%v", err)
		return nil
	}
	t, err := parseTable(name, text, append(sd.fieldsUsed(axis), by...), by)
	switch {
	case err != nil:
		node.Failf("%v", err)
	case listed: // a task may well find nothing to list
	case len(t.rows) == 0:
		node.Failf("%s has no rows; it needs a header that names the columns, then a row for each task", name)
	default:
		sd.w.Sources = append(sd.w.Sources, name)
	}
	return t
}

// fieldsUsed lists what follows an axis's name in the step's placeholders: a column, and perhaps
// a part of a path.
func (sd *stepDecoder) fieldsUsed(axis string) (fields []string) {
	for _, text := range scalars(sd.step.body) {
		for _, rest := range strings.Split(text, "{"+axis+".")[1:] {
			field, _, _ := strings.Cut(rest, "}")
			fields = append(fields, field)
		}
	}
	return fields
}

func hasField(header sheet.Header, field string) bool {
	column := strings.TrimSuffix(field, pathPart(field, "ext"))
	return slices.ContainsFunc(header, func(heading string) bool {
		return namesColumn(field, heading) || namesColumn(column, heading)
	})
}

// namesColumn lets SampleID stand for #SampleID, in any letter case.
func namesColumn(name, heading string) bool {
	return name != "" && (strings.EqualFold(heading, name) || strings.EqualFold(strings.TrimLeft(heading, "# "), name))
}

// openTable finds the header below any title by the columns that are used. Where some are missing,
// it finds the likeliest one, so that the placeholders at fault can be named.
func openTable(name, text string, used []string) (*sheet.Table, error) {
	hasAll := func(h sheet.Header) bool {
		return !slices.ContainsFunc(used, func(field string) bool { return !hasField(h, field) })
	}
	hasAny := func(h sheet.Header) bool {
		return slices.ContainsFunc(used, func(field string) bool { return hasField(h, field) })
	}
	switch {
	case !sheet.HasHeader(text, hasAny):
		return sheet.Open(name, text, nil)
	case sheet.HasHeader(text, hasAll):
		return sheet.Open(name, text, hasAll)
	}
	return sheet.Open(name, text, hasAny)
}

func parseTable(name, text string, used, by []string) (*table, error) {
	s, err := openTable(name, text, used)
	if errors.Is(err, sheet.ErrNoHeader) {
		return &table{}, nil
	}
	if err != nil {
		return nil, err
	}
	seen := map[string]int{}
	for _, column := range s.Header {
		seen[column]++
		if seen[column] == 2 && column != "" {
			s.Failf(s.HeaderLine, "two columns are named %q; rename one", column)
		}
	}
	s.RefuseBareTotal()
	t := &table{columns: s.Header, rows: make([][]string, len(s.Rows))}
	if by == nil {
		t.ids = rowIDs(s)
	} else {
		t.group(s, by)
	}
	for i, row := range s.Rows {
		t.rows[i] = row.Cells
	}
	if err := s.Errs.Err(); err != nil {
		return nil, err
	}
	return t, nil
}

// rowIDs names each row by as many leading cells as tell all the rows apart.
func rowIDs(s *sheet.Table) []string {
	width := idWidth(s.Rows, len(s.Header))
	lead := firstFilledColumn(s)
	width = max(width, lead+1)
	ids := make([]string, len(s.Rows))
	owners := make(map[string]int, len(s.Rows))
	for i, row := range s.Rows {
		ids[i] = rowID(row.Cells[lead:width])
		owner, taken := owners[ids[i]]
		switch first := s.Rows[owner]; {
		case strings.TrimSpace(row.Cells[lead]) == "":
			s.Failf(row.Line, "the first cell is empty; it names the row's task, so fill it in")
		case !taken:
			owners[ids[i]] = i
		case slices.Equal(row.Cells, first.Cells):
			s.Failf(row.Line, "%.80q is repeated from line %d in every cell; "+
				"remove one of the rows, or add a column that tells them apart", ids[i], first.Line)
		default:
			s.Failf(row.Line, "this row and that on line %d would both be named %.80q; "+
				"put a column whose values differ first", first.Line, ids[i])
		}
	}
	return ids
}

// firstFilledColumn passes over columns that are empty throughout, as Illumina's Lane may be.
func firstFilledColumn(s *sheet.Table) int {
	for column := range s.Header {
		isFilled := func(row sheet.Row) bool { return strings.TrimSpace(row.Cells[column]) != "" }
		if slices.ContainsFunc(s.Rows, isFilled) {
			return column
		}
	}
	return 0
}

func rowID(cells []string) string {
	trimmed := make([]string, len(cells))
	for i, cell := range cells {
		trimmed[i] = strings.TrimSpace(cell)
	}
	return strings.Join(trimmed, ",")
}

// idWidth is the fewest leading columns in which all the rows differ, or all the columns.
func idWidth(rows []sheet.Row, columns int) int {
	// Rows that are equal so far share a group.
	type prefix struct {
		group int
		cell  string
	}
	groups := make([]int, len(rows))
	for width := 1; width < columns; width++ {
		seen := make(map[prefix]int, len(rows))
		for i, row := range rows {
			key := prefix{groups[i], strings.TrimSpace(row.Cells[width-1])}
			if _, known := seen[key]; !known {
				seen[key] = i
			}
			groups[i] = seen[key]
		}
		if len(seen) == len(rows) {
			return width
		}
	}
	return columns
}
