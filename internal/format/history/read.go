package history

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

// Read reads a CSV file, a WfFormat trace or a Nextflow trace, which it tells apart by content.
// Tasks that did not succeed are left out, and counted in a warning.
func Read(path string) (records []Record, warnings []string, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return parse(textfile.Name(path), text)
}

var startsAsJSON = regexp.MustCompile(`^\s*\{\s*["}]`)

func parse(path, text string) ([]Record, []string, error) {
	if startsAsJSON.MatchString(text) {
		return readWfFormat(path, text)
	}
	opened, err := sheet.Open(path, text, func(h sheet.Header) bool { return isNextflow(h) || isCSV(h) })
	if errors.Is(err, sheet.ErrNoHeader) {
		const help = "a history is a CSV file with the columns kind and runtime, a Nextflow trace or a WfFormat trace"
		return nil, nil, fmt.Errorf("%s:1: %w; %s", path, err, help)
	}
	if err != nil {
		return nil, nil, err
	}
	t := &table{opened}
	read := readCSV
	if isNextflow(t.Header) {
		read = readNextflow
	}
	records := read(t)
	t.RefuseTotal(runtimes(records))
	if err := t.Errs.Err(); err != nil {
		return nil, nil, err
	}
	switch {
	case len(t.Rows) == 0:
		t.Warnf("there are no rows below the header")
	case len(records) < len(t.Rows):
		t.Warnf("%d of %d rows are left out, because their tasks did not succeed or have no runtime",
			len(t.Rows)-len(records), len(t.Rows))
	}
	return records, t.Warnings, nil
}

// table is a sheet of records.
type table struct{ *sheet.Table }
