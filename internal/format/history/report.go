package history

import (
	"regexp"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/sheet"
)

// isReport recognises what 'tierwise report --csv' writes.
func isReport(h sheet.Header) bool {
	for _, name := range []string{"kind", "site", "cores", "start", "finish", "state"} {
		if !h.Has(nil, name) {
			return false
		}
	}
	return !isCSV(h)
}

// escapedFormula matches the quote by which a report keeps a spreadsheet from taking a name for a formula.
var escapedFormula = regexp.MustCompile(`((?:^|[;\t\r\n])[ "]*)'([=+\-@＝＋－＠])`)

func unescaped(name string) string { return escapedFormula.ReplaceAllString(name, "$1$2") }

func readReport(t *table) (records []Record) {
	kind := t.Column(nil, "kind")
	site := t.Column(nil, "site")
	cores := t.Column(nil, "cores")
	start := t.Column(nil, "start")
	finish := t.Column(nil, "finish")
	state := t.Column(nil, "state")
	notation := t.Notation(cores, start, finish)

	for _, row := range t.Rows {
		succeeded := t.readStatus(row, state)
		if !succeeded {
			continue
		}
		share := t.Quantity(row, cores, notation, units.ParseNumber)
		began := t.Quantity(row, start, notation, units.ParseSeconds)
		ended := t.Quantity(row, finish, notation, units.ParseSeconds)
		if share == nil || began == nil || ended == nil {
			continue
		}
		if *ended < *began {
			t.Failf(row.Line, "%s: it is before the start; correct one of them", finish.Heading)
		}
		records = append(records, Record{
			Kind: unescaped(t.kind(row, kind)), Site: unescaped(row.Cell(site)),
			Cores: *share, Seconds: *ended - *began,
		})
	}
	return records
}
