package sheet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/errlist"
)

func parse(text string) (*Sheet, error) {
	var errs errlist.List
	s, err := Parse("t.csv", text, func(h Header) bool { return h.Has(nil, "a") && h.Has(nil, "b") }, &errs)
	return s, errors.Join(err, errs.Err())
}

func TestRowsAreFoundHoweverTheTableWasSaved(t *testing.T) {
	for _, c := range [][2]string{
		{"a,b\nx,1", `[{2 [x 1]}]`},
		{"a;b\rx,y;1\r", `[{2 [x,y 1]}]`},
		{" A \t B\r\n\t1\r\n", `[{2 [ 1]}]`},
		{"sep=:\na:b\nx:1", `[{3 [x 1]}]`},
		{"Runs, by \"day; all\n\n,a,b,,\n,,\n,x,1,,\n  \n", `[{5 [ x 1]}]`},
		{"a|b\nx|1\na|b\ny|2", `[{2 [x 1]} {4 [y 2]}]`},
		{"a,b\n\"x,\ny\", \"1\"\n\n5\" disk,2\nz,3", "[{2 [x,\ny 1]} {5 [5\" disk 2]} {6 [z 3]}]"},
	} {
		if s, err := parse(c[0]); err != nil || fmt.Sprint(s.Rows) != c[1] {
			t.Errorf("%q gave %v, %v; want %s", c[0], s, err, c[1])
		}
	}
}

func TestMalformedRowsAreAllReported(t *testing.T) {
	s, err := parse("title\na,b\nx\nx,1,5\ny,2\nz,\"3\nw,4\n")
	for _, want := range []string{
		"t.csv:3: the row has 1 cells and the header on line 2", "t.csv:4: the row has 3", "t.csv:6: a quoted cell",
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
	if len(s.Rows) != 1 {
		t.Errorf("kept %v", s.Rows)
	}
	if _, err := parse("a,c\n1,2"); !errors.Is(err, ErrNoHeader) {
		t.Errorf("got %v", err)
	}
}

func TestHeadingsMatchLooselyAndGiveTheirUnit(t *testing.T) {
	isUnit := func(unit string) bool { return unit == "ms" }
	for _, c := range []struct {
		header Header
		want   Column
	}{
		{Header{"time", "Run_Time"}, Column{"Run_Time", "", 1}},
		{Header{"Time [ weeks ]"}, Column{"Time [ weeks ]", "weeks", 0}},
		{Header{"time zone", "time_ms"}, Column{"time_ms", "ms", 1}},
		{Header{"run time in ms"}, Column{"run time in ms", "ms", 0}},
		{Header{"%time", "time limit (ms)"}, Column{}},
	} {
		if got, err := c.header.Find(isUnit, "runtime", "time"); got != c.want || err != nil {
			t.Errorf("%q gave %v, %v", c.header, got, err)
		}
	}
	if _, err := (Header{"time", "TIME (ms)"}).Find(isUnit, "time"); err == nil {
		t.Error("a repeated column was accepted")
	}
}

func TestNumbersAreReadOnlyWhereTheirMarksAreClear(t *testing.T) {
	for _, c := range [][2]string{
		{"a;b\n1,500;2", "? 2"},
		{"a;b\n1,500;2,5", "1.500 2.5"},
		{"a;b\n1.500;2", "? 2"},
		{"a;b\n1.500;2.5", "1.500 2.5"},
		{"a;b\n1,500;2,000,000", "1500 2000000"},
		{"a;b\n1.234,5 MB;1m 2,5s", "1234.5 MB 1m 2.5s"},
		{"a,b\n1.500,\"1,500\"", "1.500 ?"},
		{"a\tb\n1,500\t0,250", "1.500 0.250"},
		{"a\tb\n1.500\t0,25", "? 0.25"},
		{"a;b\n1,500;1,5\n2.5;1", "? 1.5 2.5 1"},
		{"a;b\n1\u00a0234,5;1'000\n1 2345;1,2,3", "1234.5 1000 1 2345 1,2,3"},
	} {
		s, err := parse(c[0])
		if err != nil {
			t.Fatal(err)
		}
		a, _ := s.Header.Find(nil, "a")
		b, _ := s.Header.Find(nil, "b")
		var got []string
		for _, row := range s.Rows {
			for _, cell := range row.Cells {
				plain, err := s.Notation(a, b).Plain(cell)
				if err != nil {
					plain = "?"
				}
				got = append(got, plain)
			}
		}
		if strings.Join(got, " ") != c[1] {
			t.Errorf("%q gave %q, want %q", c[0], got, c[1])
		}
	}
}
