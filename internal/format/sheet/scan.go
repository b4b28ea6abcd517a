package sheet

import (
	"errors"
	"strings"
	"unicode"
)

var (
	errOpenQuote = errors.New(
		"a quoted cell does not end at its closing quote; close it, and double the quotes within it")
	errWideRow   = errors.New("the row has more than a million cells; give each row a line of its own")
	errLoneQuote = errors.New(
		`a cell is one " alone, which would join this row to the next that has one; write it as """"`)
)

// A record is a row as it is written.
type record struct {
	line int
	// cells holds the first ones, and lasts until the scanner's next call.
	cells []string
	// count is the number of cells, and width that number without the empty ones at the end.
	count, width int
	// filled counts the cells that are not empty.
	filled int
	// quoted says that the first cell is in quotes.
	quoted bool
	// comment says that the line starts with #.
	comment bool
	err     error
}

// A scanner splits text into records. Package encoding/csv does not say which cells were quoted,
// and that is what tells a value from a comment or from padding.
type scanner struct {
	text, separator string
	// line is that of the next record.
	line int
	// most bounds the cells that are kept of one record.
	most  int
	cells []string
}

func (s *scanner) more() bool { return s.text != "" }

func (s *scanner) next() record {
	if !isComment(s.text, s.separator) {
		return s.split()
	}
	// A comment ends with its line, whatever quotes it holds.
	rest := ""
	s.text, rest, _ = strings.Cut(s.text, "\n")
	line := s.line
	r := s.split()
	r.comment = true
	s.text = rest
	s.line = line + 1
	return r
}

func isComment(text, separator string) bool {
	return strings.HasPrefix(skipPadding(text, separator), "#")
}

func (s *scanner) split() record {
	r := record{line: s.line}
	s.cells = s.cells[:0]
	for more := true; more; {
		var cell string
		s.text = skipPadding(s.text, s.separator)
		if strings.HasPrefix(s.text, `"`) {
			r.quoted = r.quoted || r.count == 0
			cell, r.err = s.quotedCell()
		} else {
			cell = s.plainCell()
		}
		r.count++
		if cell != "" {
			r.filled++
			r.width = r.count
		}
		if len(s.cells) < s.most {
			s.cells = append(s.cells, cell)
		}
		if r.count > longestHeader {
			r.err = errWideRow
		}
		s.text, more = strings.CutPrefix(s.text, s.separator)
		more = more && r.err == nil
	}
	_, s.text, _ = strings.Cut(s.text, "\n")
	s.line++
	r.cells = s.cells
	return r
}

// plainCell keeps any quote in it, as programs that never quote may still write one.
func (s *scanner) plainCell() string {
	end := 0
	for end < len(s.text) && s.text[end] != '\n' && !s.separatesAt(end) {
		end++
	}
	cell := s.text[:end]
	s.text = s.text[end:]
	return strings.TrimSpace(cell)
}

func (s *scanner) separatesAt(at int) bool {
	return s.text[at] == s.separator[0] && strings.HasPrefix(s.text[at:], s.separator)
}

func (s *scanner) quotedCell() (string, error) {
	end := closingQuote(s.text)
	if end < 0 {
		s.text = ""
		return "", errOpenQuote
	}
	cell := s.text[1:end]
	s.line += strings.Count(cell, "\n")
	s.text = skipPadding(s.text[end+1:], s.separator)
	if s.text != "" && s.text[0] != '\n' && !s.separatesAt(0) {
		return "", errOpenQuote
	}
	if s.spansDittoMarks(cell) {
		return "", errLoneQuote
	}
	return strings.ReplaceAll(strings.ReplaceAll(cell, `""`, `"`), "\r\n", "\n"), nil
}

// closingQuote finds the end of the quoted cell that text starts with, or returns -1.
func closingQuote(text string) int {
	for at := 1; ; at += 2 {
		skipped := strings.IndexByte(text[at:], '"')
		if skipped < 0 {
			return -1
		}
		at += skipped
		if !strings.HasPrefix(text[at:], `""`) {
			return at
		}
	}
}

// spansDittoMarks reports whether a cell's two quotes each stand alone, in different rows.
func (s *scanner) spansDittoMarks(cell string) bool {
	if !strings.Contains(cell, "\n") || !strings.Contains(cell, s.separator) {
		return false
	}
	opensAlone := strings.HasPrefix(cell, s.separator) || cell[0] == '\n' || cell[0] == '\r'
	closesAlone := strings.HasSuffix(cell, s.separator) || strings.HasSuffix(cell, "\n")
	return opensAlone && closesAlone
}

// skipPadding also passes over a byte order mark, which files that were joined have within them.
func skipPadding(text, separator string) string {
	for at, r := range text {
		padding := r == '\ufeff' || r != '\n' && unicode.IsSpace(r)
		if !padding || strings.HasPrefix(text[at:], separator) {
			return text[at:]
		}
	}
	return ""
}
