// Package sheet reads tables as people and spreadsheets save them: with any usual separator, a title
// above the header, comments, empty rows, sections, units in the headings, and numbers in local notation.
//
// It changes no cell and drops no row on a guess. A file that has two readings is refused.
package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/format/limit"
)

// ErrNoHeader is returned by Parse as it is, since only the caller can say what a header needs.
var ErrNoHeader = errors.New("no header was found")

// Sheet is a table. Every row has a cell for each heading. Spaces around a cell are kept only
// within quotes.
type Sheet struct {
	Header Header
	// HeaderLine counts from 1, like a row's Line.
	HeaderLine int
	Rows       []Row

	separator string
}

// Row is a row that is not empty.
type Row struct {
	Line  int
	Cells []string
}

// Parse reads the table below the first line that isHeader accepts, or for nil, below the first line.
// The path is for messages. Malformed rows are added to errs and left out, so that the caller can go
// on to check the others.
func Parse(path, text string, isHeader func(Header) bool, errs *errlist.List) (*Sheet, error) {
	search, err := newSearch(path, text, isHeader)
	if err != nil {
		return nil, err
	}
	header, err := search.header()
	if err != nil {
		return nil, err
	}
	if strings.Count(header.body, "\n") >= limit.Rows && countRows(header) > limit.Rows {
		return nil, fmt.Errorf("%s: %w", path, limit.ErrRows)
	}
	r := reader{path: path, top: header, errs: errs}
	r.sheet = &Sheet{HeaderLine: header.line, separator: header.separator}
	for _, heading := range header.header {
		r.sheet.Header = append(r.sheet.Header, strings.TrimSpace(heading))
	}
	for rows := header.rows(); rows.more(); {
		r.add(rows.next())
	}
	r.checkComments()
	return r.sheet, nil
}

// HasHeader reports whether a text has a line that isHeader accepts near its top.
func HasHeader(text string, isHeader func(Header) bool) bool {
	search, err := newSearch("", text, isHeader)
	return err == nil && search.firstLine() != nil
}

// CountRows counts the rows below a text's first line without keeping them. It stops past the limit.
func CountRows(text string) int {
	search, err := newSearch("", text, nil)
	if err != nil {
		return 0
	}
	found := search.firstLine()
	if found == nil {
		return 0
	}
	header, _ := search.chooseSeparator(found) // Parse reports the doubt
	return countRows(header)
}

func countRows(header candidate) (count int) {
	for rows := header.rows(); rows.more() && count <= limit.Rows; {
		r := rows.next()
		if !r.comment && (r.filled > 0 || r.err != nil) {
			count++
		}
	}
	return count
}

// A reader takes the rows below a header.
type reader struct {
	path  string
	top   candidate
	sheet *Sheet
	errs  *errlist.List
	// comments holds the first cell of each comment that would fit as a row.
	comments []Row
}

func (r *reader) failf(line int, format string, args ...any) {
	r.errs.AddLazily(func() error { return fmt.Errorf("%s:%d: %s", r.path, line, fmt.Sprintf(format, args...)) })
}

func (r *reader) add(row record) {
	header := r.sheet.Header
	switch {
	case row.comment && !r.top.comment:
		r.addComment(row)
	case row.err != nil && !row.comment:
		r.failf(row.line, "%v", row.err)
	case row.filled == 0:
	case r.repeatsHeader(row):
		if len(header) == 1 {
			r.failf(row.line, "%q could be a value or the header again; remove the line, or rename the column",
				header[0])
		}
	case resemblesHeader(row.cells, header):
		r.failf(row.line, "%.60q looks like a header that differs from the one on line %d; "+
			"give all rows the same columns, and remove this line", strings.Join(row.cells, ","), r.top.line)
	case row.comment:
		r.addComment(row)
	case row.filled == 1 && sectionName(row.cells[0]) != "" && !row.quoted:
		r.failf(row.line, "%s looks like the start of another section; "+
			"keep one table in the file, or put the cell in double quotes", row.cells[0])
	case row.filled == 1 && len(header) > 1 && isSurelyComment(row.cells[0]):
		r.failf(row.line, "%.60q could be a value or a comment that a spreadsheet has quoted; "+
			"remove the quotes, or fill in the row", row.cells[0])
	case !r.top.fits(row):
		r.failf(row.line, "the row has %d cells and the header on line %d has %d; "+
			"give each column one cell, and put a cell that holds %q in double quotes",
			row.count, r.top.line, len(header), r.top.separator)
	default:
		r.sheet.Rows = append(r.sheet.Rows, Row{row.line, slices.Clone(row.cells)})
	}
}

// repeatsHeader is true of the later headers of files that were joined.
func (r *reader) repeatsHeader(row record) bool {
	return r.top.fits(row) && slices.Equal(row.cells, r.top.header)
}

// resemblesHeader reports whether most of the headings are in a row, in any order and letter case.
func resemblesHeader(cells []string, header Header) bool {
	// The first few are enough, and keep a wide table quick to read.
	const compared = 12
	header = header[:min(len(header), compared)]
	matches := 0
	for _, heading := range header {
		same := func(cell string) bool {
			return cell != "" && strings.EqualFold(strings.TrimPrefix(cell, "#"), strings.TrimPrefix(heading, "#"))
		}
		if slices.ContainsFunc(cells, same) {
			matches++
		}
	}
	return matches > 1 && 2*matches > len(header)
}

func (r *reader) addComment(row record) {
	if r.top.fits(row) && !isSurelyComment(row.cells[0]) && len(r.comments) < limit.Rows {
		r.comments = append(r.comments, Row{row.line, []string{row.cells[0]}})
	}
}

// checkComments refuses the comments that could as well be rows.
func (r *reader) checkComments() {
	if r.comments == nil {
		return
	}
	column := describeFirstCells(r.sheet.Rows)
	for _, row := range r.comments {
		if column.couldHold(row.Cells[0]) {
			r.failf(row.Line, "%.60q could be a value or start a comment; "+
				"put it in double quotes to keep the row, or put a space after the # to skip it", row.Cells[0])
		}
	}
}
