package report_test

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/platform"
)

// output is what a report printed.
type output struct {
	t    *testing.T
	text string
}

func printed(t *testing.T, write func(io.Writer) error) output {
	t.Helper()
	var text strings.Builder
	if err := write(&text); err != nil {
		t.Fatal(err)
	}
	return output{t, text.String()}
}

var columnGap = regexp.MustCompile(` {2,}`)

// row gives the cells of the first table row that starts with the given one, or nil. Tables are indented.
func (o output) row(first string) []string {
	for line := range strings.Lines(o.text) {
		cells := columnGap.Split(strings.TrimSpace(line), -1)
		if strings.HasPrefix(line, " ") && cells[0] == first {
			return cells
		}
	}
	return nil
}

// hasRow requires a row that starts with the first cell and has the others in this order.
func (o output) hasRow(first string, others ...string) {
	o.t.Helper()
	rest := o.row(first)
	if rest == nil {
		o.t.Errorf("there is no row %q in\n%s", first, o.text)
		return
	}
	rest = rest[1:]
	for _, cell := range others {
		i := slices.Index(rest, cell)
		if i < 0 {
			o.t.Errorf("the row %q lacks %q in\n%s", first, cell, o.text)
			return
		}
		rest = rest[i+1:]
	}
}

func (o output) lacksRow(first string) {
	o.t.Helper()
	if o.row(first) != nil {
		o.t.Errorf("there is a row %q in\n%s", first, o.text)
	}
}

func (o output) says(phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.text, phrase) {
			o.t.Errorf("%q is missing from\n%s", phrase, o.text)
		}
	}
}

func (o output) omits(phrases ...string) {
	o.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(o.text, phrase) {
			o.t.Errorf("%q should not be in\n%s", phrase, o.text)
		}
	}
}

// threeSites has a laptop whose power is known, and two VMs.
func threeSites() *platform.Platform {
	laptop := platform.NewSite("laptop", platform.Device)
	laptop.Power = platform.Power{Idle: 5, Busy: 20}
	return &platform.Platform{Sites: []platform.Site{
		laptop, platform.NewSite("big", platform.VM), platform.NewSite("spare", platform.VM),
	}}
}
