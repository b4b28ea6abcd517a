package history

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/tierwise/tierwise/internal/faults"
	"github.com/tierwise/tierwise/internal/format/sheet"
	"github.com/tierwise/tierwise/internal/format/source"
)

// Read reads a CSV file, a WfFormat trace or a Nextflow trace, which it tells apart by content.
// Tasks that did not succeed are left out, and counted in a warning.
func Read(path string) (records []Record, warnings []string, err error) {
	text, err := source.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return parse(path, text)
}

var startsAsJSON = regexp.MustCompile(`^\s*\{\s*["}]`)

func parse(path, text string) ([]Record, []string, error) {
	if startsAsJSON.MatchString(text) {
		return readWfFormat(path, text)
	}
	t := &table{path: path}
	var err error
	t.Sheet, err = sheet.Parse(path, text, func(h sheet.Header) bool { return isNextflow(h) || isCSV(h) }, &t.errs)
	if errors.Is(err, sheet.ErrNoHeader) {
		err = fmt.Errorf("%s:1: %w; a history is a CSV file with the columns kind and runtime, a Nextflow trace or a WfFormat trace", path, err)
	}
	if err != nil {
		return nil, nil, err
	}
	read := readCSV
	if isNextflow(t.Header) {
		read = readNextflow
	}
	records := read(t)
	if err := t.errs.Err(); err != nil {
		return nil, nil, err
	}
	switch {
	case len(t.Rows) == 0:
		t.warnf("there are no rows below the header")
	case len(records) < len(t.Rows):
		t.warnf("%d of %d rows are left out, because their tasks did not succeed or have no runtime", len(t.Rows)-len(records), len(t.Rows))
	}
	if endsInTotal(records) {
		t.warnf("the last row is left out, because it is the total of the others")
		records = records[:len(records)-1]
	}
	return records, t.warnings, nil
}

// table is a sheet that is being read, with what is wrong in it so far.
type table struct {
	*sheet.Sheet
	path     string
	errs     faults.List
	warnings []string
}

func (t *table) failf(line int, format string, args ...any) {
	t.errs.Add(fmt.Errorf("%s:%d: %s", t.path, line, fmt.Sprintf(format, args...)))
}

func (t *table) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, t.path+": "+fmt.Sprintf(format, args...))
}
