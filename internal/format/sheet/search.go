package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	separators = ",;\t|"
	// titleLines is how far down the header is looked for.
	titleLines = 100
	// longestHeader spares the search a document that is all on one line.
	longestHeader = 1 << 20
)

// separatorNote is the first line by which Excel is told the separator.
var separatorNote = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t ]*\r?\n`)

// A search looks for the header of a table, and for its separator.
type search struct {
	path string
	section
	separators []string
	// isHeader is nil when the caller knows no heading.
	isHeader func(Header) bool
}

// A candidate is a line that could be the header, split at one separator.
type candidate struct {
	record
	header    Header
	separator string
	// body is the text below it, which starts at bodyLine.
	body     string
	bodyLine int
}

func newSearch(path, text string, isHeader func(Header) bool) (*search, error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	s := &search{path: path, separators: strings.Split(separators, ""), isHeader: isHeader}
	file := section{text: text, line: 1}
	if note := separatorNote.FindStringSubmatch(text); note != nil {
		s.separators = []string{note[1]}
		file = section{text: text[len(note[0]):], line: 2}
	}
	var err error
	s.section, err = tableSection(path, file)
	return s, err
}

func (s *search) failf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", s.path, line, fmt.Sprintf(format, args...))
}

// split reads the first line of a text as a header.
func split(text string, line int, separator string) candidate {
	window := text[:min(len(text), longestHeader)]
	lines := scanner{text: window, separator: separator, line: line, most: longestHeader + 1}
	c := candidate{record: lines.next(), separator: separator}
	if lines.more() || len(window) == len(text) {
		c.header = c.cells[:c.width]
	}
	c.body = text[len(window)-len(lines.text):]
	c.bodyLine = lines.line
	return c
}

// rows scans what is below the header.
func (c candidate) rows() *scanner {
	return &scanner{text: c.body, separator: c.separator, line: c.bodyLine, most: len(c.header)}
}

// fits reports whether a row has a cell for each heading, and no value beyond them.
func (c candidate) fits(r record) bool {
	return r.err == nil && r.count >= len(c.header) && r.width <= len(c.header)
}

func (c candidate) fitsFirstRow() bool {
	for rows := c.rows(); rows.more(); {
		r := rows.next()
		if r.filled > 0 && !r.comment {
			return c.fits(r)
		}
	}
	return false
}

func (s *search) accepts(c candidate) bool {
	return c.err == nil && len(c.header) > 0 && (s.isHeader == nil || s.isHeader(c.header))
}

// qiimeHeadings start with # and are no comment.
var qiimeHeadings = []string{"#SampleID", "#Sample ID", "#OTUID", "#OTU ID"}

// firstLine finds the first line that could be the header, and returns it split at each separator that
// would do. A line that starts with # is taken only if there is no other.
func (s *search) firstLine() []candidate {
	var commented []candidate
	text := s.text
	for line := s.line; text != "" && line < s.line+titleLines; {
		first, rest, _ := strings.Cut(text, "\n")
		var found []candidate
		if !isEmptyLine(first) {
			found = s.readings(text, line)
		}
		switch {
		case found == nil:
		case !found[0].comment || slices.ContainsFunc(found, isQIIME):
			return found
		case commented == nil:
			commented = found
		}
		text = rest
		line++
	}
	if s.isHeader == nil {
		return nil
	}
	return commented
}

func isQIIME(c candidate) bool { return slices.Contains(qiimeHeadings, c.header[0]) }

func (s *search) readings(text string, line int) (found []candidate) {
	for _, separator := range s.separators {
		if c := split(text, line, separator); s.accepts(c) {
			found = append(found, c)
		}
	}
	return found
}

// header finds the header, and refuses a file that has two readings.
func (s *search) header() (candidate, error) {
	found := s.firstLine()
	if found == nil {
		return candidate{}, s.noHeader()
	}
	c, err := s.chooseSeparator(found)
	if err != nil {
		return c, err
	}
	if err := s.checkAbove(c); err != nil {
		return c, err
	}
	return c, s.checkBelow(c)
}

// noHeader tells a table that is empty from one whose first line cannot be read.
func (s *search) noHeader() error {
	if s.isHeader != nil {
		return ErrNoHeader
	}
	for lines := (scanner{text: s.text, separator: s.separators[0], line: s.line}); lines.more(); {
		r := lines.next()
		if !r.comment && (r.filled > 0 || r.err != nil) {
			return s.failf(r.line, "no header was found; it must be within the first %d lines, and under 1 MiB",
				titleLines)
		}
	}
	return ErrNoHeader
}

func (s *search) chooseSeparator(found []candidate) (candidate, error) {
	var fitting []candidate
	for _, c := range found {
		if len(c.header) > 1 && c.fitsFirstRow() {
			fitting = append(fitting, c)
		}
	}
	switch len(fitting) {
	case 0:
		return slices.MaxFunc(found, func(a, b candidate) int { return a.count - b.count }), nil
	case 1:
		return fitting[0], nil
	}
	a, b := fitting[0], fitting[1]
	return a, s.failf(a.line, "the cells could be separated by %q or by %q; say which in a first line such as sep=%s",
		a.separator, b.separator, b.separator)
}

// checkAbove refuses a line above the header that could be a part of the table, as it would be lost.
func (s *search) checkAbove(header candidate) error {
	var above []candidate
	text := s.text
	for line := s.line; line < header.line; line++ {
		above = append(above, split(text, line, header.separator))
		_, text, _ = strings.Cut(text, "\n")
	}
	apart := false
	for _, c := range slices.Backward(above) {
		switch {
		case c.filled == 0 && c.err == nil:
			apart = true
		case c.comment && s.couldBeHeader(c, header):
			return s.failf(c.line, "%.60q could be a comment or the header; remove the line if it is a comment, "+
				"and else its #", c.cells[0])
		case !c.comment && (s.isHeader == nil || resemblesRow(c.record, header, apart)):
			return s.failf(c.line, "%.60q could be a title or a row, as the header is on line %d; "+
				"start the line with #, or move it below the header", c.cells[0], header.line)
		}
	}
	return nil
}

// couldBeHeader reports whether a comment has as good a claim to be the header as the line that was found.
func (s *search) couldBeHeader(comment, header candidate) bool {
	if header.comment || len(comment.header) != len(header.header) || !s.accepts(comment) {
		return false
	}
	first := strings.TrimLeft(comment.header[0], "# ")
	isProse := len(header.header) == 1 && (first == "" || strings.Contains(first, " "))
	describesHeader := strings.HasSuffix(fold(first), fold(header.header[0]))
	return !isProse && !describesHeader
}

// resemblesRow reports whether a line above the header could be a row. If an empty line keeps it apart
// from the table, it must fill every column to count as one.
func resemblesRow(r record, header candidate, apart bool) bool {
	width := len(header.header)
	if apart {
		return width > 1 && r.filled == width && header.fits(r)
	}
	return r.count >= width && r.filled >= min(width, 2)
}

// checkBelow refuses a header that could be the title of a table below it.
func (s *search) checkBelow(header candidate) error {
	const cure = "start it with # if it is a title"
	next, _, _ := strings.Cut(header.body, "\n")
	if s.isHeader == nil && isEmptyLine(next) && header.fitsFirstRow() {
		return s.failf(header.line, "%.60q could be a title or the header; %s, and else remove the empty line below it",
			header.header[0], cure)
	}
	if len(header.header) > 1 || len(s.separators) == 1 {
		return nil
	}
	text := header.body
	for line := header.bodyLine; text != "" && line < header.bodyLine+titleLines; line++ {
		for _, c := range s.readings(text, line) {
			if len(c.header) > 1 && !c.comment {
				return s.failf(header.line, "%.60q could be a title or the only heading, as line %d holds %q; "+
					"%s, and else put that cell in double quotes", header.header[0], line, c.separator, cure)
			}
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return nil
}
