// Package sheet reads tables as people and spreadsheets save them: with any usual separator, a title
// above the header, empty rows, units in the headings, and numbers in local notation.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/faults"
)

const (
	separators = ",;\t|"
	// titleLines is how far down the header is looked for.
	titleLines = 100
	// longestHeader spares the search a document that is all on one line.
	longestHeader = 1 << 20
)

// ErrNoHeader is returned by Parse as it is, since only the caller can say what a header needs.
var ErrNoHeader = errors.New("no header was found")

// Sheet is a table. Every row has a cell for each heading, with no spaces around it.
type Sheet struct {
	Header Header
	// HeaderLine counts from 1, like a row's Line.
	HeaderLine int
	Rows       []Row

	separator rune
}

// Row is a row that is not empty.
type Row struct {
	Line  int
	Cells []string
}

// Parse reads the table below the first line that isHeader accepts. The path is for messages.
// Malformed rows are added to errs and left out, so that the caller can go on to check the others.
func Parse(path, text string, isHeader func(Header) bool, errs *faults.List) (*Sheet, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	s, body := findHeader(text, isHeader)
	if s == nil {
		return nil, ErrNoHeader
	}
	reader := newReader(body, s.separator)
	for {
		from := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return s, nil
		}
		line := s.HeaderLine
		if parse, ok := errors.AsType[*csv.ParseError](err); !ok {
			within, _ := reader.FieldPos(0)
			line += within
		} else if line += parse.StartLine; errors.Is(err, csv.ErrBareQuote) {
			// Programs that never quote may still write a quote within a cell.
			cells, err = splitLeniently(body[from:reader.InputOffset()], s.separator), nil
		}
		if err != nil {
			errs.Add(fmt.Errorf("%s:%d: a quoted cell does not end at its closing quote; close it, and double the quotes within it", path, line))
		} else if cause := s.add(line, trim(cells)); cause != "" {
			errs.Add(fmt.Errorf("%s:%d: %s", path, line, cause))
		}
	}
}

// HasHeader reports whether Parse would find one.
func HasHeader(text string, isHeader func(Header) bool) bool {
	s, _ := findHeader(text, isHeader)
	return s != nil
}

// DecimalCommas reports whether the sheet's cells are kept apart so that its numbers can have them.
func (s *Sheet) DecimalCommas() bool { return s.separator == ';' || s.separator == '\t' }

// add takes a row, or says what is wrong with it.
func (s *Sheet) add(line int, cells []string) (cause string) {
	switch width := len(s.Header); {
	case blank(cells):
	case len(cells) < width || !blank(cells[width:]):
		return fmt.Sprintf("the row has %d cells and the header on line %d has %d; give each column one cell, and put a cell that holds %q in double quotes",
			len(cells), s.HeaderLine, width, s.separator)
	case slices.Equal(cells[:width], s.Header): // files that were joined repeat it
	default:
		s.Rows = append(s.Rows, Row{line, cells[:width]})
	}
	return ""
}

// separatorNote is the first line by which Excel is told the separator.
var separatorNote = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t ]*\r?\n`)

func findHeader(text string, isHeader func(Header) bool) (s *Sheet, body string) {
	candidates := separators
	if note := separatorNote.FindStringSubmatch(text); note != nil {
		candidates = note[1]
	}
	for line := 1; line <= titleLines && text != "" && s == nil; line++ {
		var first string
		first, text, _ = strings.Cut(text, "\n")
		if len(first) > longestHeader {
			continue
		}
		for _, separator := range candidates {
			header := Header(trim(splitLeniently(first, separator)))
			for len(header) > 0 && header[len(header)-1] == "" {
				header = header[:len(header)-1]
			}
			if len(header) > 0 && (s == nil || len(header) > len(s.Header)) && isHeader(header) {
				s = &Sheet{Header: header, HeaderLine: line, separator: separator}
			}
		}
	}
	return s, text
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = strings.TrimSpace(string(separator)) != ""
	return reader
}

// splitLeniently is only for one row: over many, an open quote would swallow the rest unnoticed.
func splitLeniently(row string, separator rune) []string {
	reader := newReader(row, separator)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // an empty line, or a separator that cannot be one, gives no cells
	return cells
}

func trim(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(strings.TrimPrefix(cells[i], "\ufeff"))
	}
	return cells
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}
