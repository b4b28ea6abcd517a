package workflowfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/source"
	"github.com/tierwise/tierwise/internal/format/tree"
)

// A table is a CSV file. Every row has a cell for every column, and the first cells all differ.
type table struct {
	columns []string
	rows    [][]string
}

// readTable reads the CSV file that a node names, or records why not and returns nil.
func (sc *scope) readTable(node tree.Node) *table {
	name := node.Text("the name of a CSV file")
	if name == "" {
		return nil
	}
	at, listed := sc.source(name)
	if at == "" {
		return nil
	}
	text, err := source.Read(at)
	if err != nil {
		node.Failf("%v", err)
		return nil
	}
	t, err := parseTable(name, text)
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

func parseTable(name, text string) (*table, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	// Excel's note of the separator is not a row. Its line break stays, to keep the line numbers.
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "sep=") && len(strings.TrimSuffix(first, "\r")) == len("sep=;") {
		text = text[len(first):]
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator(text), -1
	reader.TrimLeadingSpace = reader.Comma != '\t'
	t, firstLine := &table{}, map[string]int{}
	for len(t.rows) <= maxTasks {
		row, err := reader.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w; put the cell in double quotes and double those within it", name, parse.Line, parse.Err)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		line, _ := reader.FieldPos(0)
		cause := ""
		switch {
		case blank(row):
		case t.columns == nil:
			t.columns, cause = row, headerFault(row)
		case len(row) < len(t.columns) || !blank(row[len(t.columns):]):
			cause = fmt.Sprintf("the row has %d cells and the header has %d; the header must come first, and a cell that holds %q needs double quotes",
				len(row), len(t.columns), reader.Comma)
		case row[0] == "":
			cause = "the first cell is empty; it names the row's task, so fill it in"
		case firstLine[row[0]] > 0:
			cause = fmt.Sprintf("%q is repeated from line %d; the first column names each row's task, so put one whose values differ first",
				row[0], firstLine[row[0]])
		default:
			firstLine[row[0]] = line
			t.rows = append(t.rows, row)
		}
		if cause != "" {
			return nil, fmt.Errorf("%s:%d: %s", name, line, cause)
		}
	}
	return t, nil
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

func headerFault(columns []string) string {
	seen := make(map[string]bool, len(columns))
	for _, column := range columns {
		if seen[column] && column != "" {
			return fmt.Sprintf("two columns are named %q; rename one", column)
		}
		seen[column] = true
	}
	return ""
}

// separator is whichever of comma, semicolon and tab the header has most of outside quotes.
func separator(text string) rune {
	header, _, _ := strings.Cut(strings.TrimLeft(text, " \r\n"), "\n")
	best, most := ',', 0
	for _, candidate := range ",;\t" {
		count := 0
		for i, stretch := range strings.Split(header, `"`) {
			if i%2 == 0 {
				count += strings.Count(stretch, string(candidate))
			}
		}
		if count > most {
			best, most = candidate, count
		}
	}
	return best
}
