package history

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

// Read reads a CSV file, one of our own reports, a WfFormat trace, a Nextflow trace or a Snakemake benchmark
// file, which it tells apart by content, or a folder of benchmark files. Those are matched to the workflow's
// kinds of task by their paths. Tasks that did not succeed are left out, and counted in a warning.
func Read(path string, kinds ...string) (records []Record, warnings []string, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path, kinds)
	}
	return readFile(path, kinds)
}

func readFile(path string, kinds []string) ([]Record, []string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return parse(textfile.Name(path), text, kinds...)
}

var startsAsJSON = regexp.MustCompile(`^\s*\{\s*["}]`)

func parse(path, text string, kinds ...string) ([]Record, []string, error) {
	if startsAsJSON.MatchString(text) {
		return readWfFormat(path, text)
	}
	opened, err := sheet.Open(path, text, isHistory)
	if errors.Is(err, sheet.ErrNoHeader) {
		const help = "a history is a CSV file with the columns kind and runtime, " +
			"a Nextflow trace or a WfFormat trace, a Snakemake benchmark file, or a report of ours as CSV"
		return nil, nil, fmt.Errorf("%s:1: %w; %s", path, err, help)
	}
	if err != nil {
		return nil, nil, err
	}
	t := &table{opened}
	records, err := t.read(path, kinds)
	if err != nil {
		return nil, nil, err
	}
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

func isHistory(h sheet.Header) bool {
	return isBenchmark(h) || isReport(h) || isNextflow(h) || isCSV(h)
}

func (t *table) read(path string, kinds []string) (records []Record, err error) {
	switch {
	case isBenchmark(t.Header):
		kind, err := kindByPath(path, kinds)
		if err != nil && !t.Header.Has(nil, "rule_name") {
			return nil, err
		}
		return readBenchmark(t, kind), nil
	case isReport(t.Header):
		return readReport(t), nil
	case isNextflow(t.Header):
		records = readNextflow(t)
	default:
		records = readCSV(t)
	}
	t.RefuseTotal(runtimes(records))
	return records, nil
}

// table is a sheet of records.
type table struct{ *sheet.Table }
