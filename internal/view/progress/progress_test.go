package progress

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/tierwise/tierwise/internal/run/engine"
)

func snapshot(elapsed float64, done int) engine.Snapshot {
	return engine.Snapshot{
		Elapsed: elapsed, Left: 61.2,
		Sites: []engine.SiteProgress{
			{Name: "laptop", Total: 10, Done: done, Running: []string{"parse[日本語の長い名前]", "parse[\x1b[2J]"}},
			{Name: "vm", Total: 4, Starting: true},
		},
		Hops: engine.HopProgress{Total: 2, Done: 1, Moving: 1, Bytes: 5e6},
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"é 日本 a;b":           "é 日本 a;b",
		"\x1b]0;title\a":     `\x1b]0;title\x07`,
		"a\nb\x7f":           `a\x0ab\x7f`,
		"\u009b2J \u202eabc": `\u009b2J \u202eabc`,
		"\xff\x9b":           `\xff\x9b`,
	} {
		if got := escaped(text); got != want {
			t.Errorf("escaped(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestPlainLinesThinOut(t *testing.T) {
	var out strings.Builder
	view := &plain{out: &out}
	for tick := range 36000 {
		view.Progress(snapshot(float64(tick)/10, 3))
	}
	view.Progress(snapshot(3600, 10))
	view.Close()
	got := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(got) < 60 || len(got) > 100 {
		t.Errorf("an hour gave %d lines", len(got))
	}
	if want := "3 of 14 tasks done in 0s, about 1m2s left (laptop 3/10, vm 0/4)"; got[0] != want {
		t.Errorf("the first line is %q, want %q", got[0], want)
	}
	if last := got[len(got)-1]; !strings.HasPrefix(last, "10 of 14 tasks done in 1h0m0s") {
		t.Errorf("the last line is %q", last)
	}
}

var (
	escape = regexp.MustCompile("\x1b\\[[0-9]*[AKJm]|\r")
	styled = regexp.MustCompile("\x1b\\[[0-9]*m")
)

func TestLiveFitsTheScreen(t *testing.T) {
	for _, columns := range []int{5, 40, 50, 120} {
		for _, rows := range []int{3, 24} {
			var out strings.Builder
			view := &live{out: &out, colour: true, size: func() (int, int) { return columns, rows }}
			view.Progress(snapshot(1, 3))
			text := escape.ReplaceAllString(out.String(), "")
			drawn := strings.Count(text, "\n")
			if drawn >= rows || strings.Contains(text, "\x1b") {
				t.Errorf("%dx%d: drew %q", columns, rows, text)
			}
			for line := range strings.SplitSeq(text, "\n") {
				if runewidth.StringWidth(line) >= columns {
					t.Errorf("%dx%d: %q would wrap", columns, rows, line)
				}
			}
			out.Reset()
			view.Notice("look")
			if want := fmt.Sprintf("\r\x1b[%dAnote: look", drawn); !strings.HasPrefix(out.String(), want) {
				t.Errorf("%dx%d: a notice begins %q, want %q", columns, rows, out.String(), want)
			}
		}
	}
}

func TestLiveColour(t *testing.T) {
	for _, colour := range []bool{false, true} {
		var out strings.Builder
		(&live{out: &out, colour: colour, size: func() (int, int) { return 80, 24 }}).Progress(snapshot(1, 3))
		if styled.MatchString(out.String()) != colour {
			t.Errorf("colour %v: drew %q", colour, out.String())
		}
	}
}

func TestErr(t *testing.T) {
	lost := errors.New("starting vm: \x1b[31mrefused")
	got := Summary{Outcome: &engine.Outcome{Status: engine.StatusFailed, Failures: []error{
		&engine.TaskError{
			ID: "sum", Site: "fn", Script: "echo a\nsort in\n", Attempts: 2, Cause: "did not write out", Exit: 0,
			Tail: "cut off\n" + strings.Repeat("x\n", shownOutputLines-2) + "10%\r99%\r\n\x1b[2Jbye\n",
		},
		lost, lost, lost, lost,
	}}}.Err()
	want := `task "sum" failed on fn: did not write out (exit status 0), after 2 attempts
  command:
    echo a
    sort in
  last output:
` + strings.Repeat("    x\n", shownOutputLines-2) + `    99%
    \x1b[2Jbye
starting vm: \x1b[31mrefused
starting vm: \x1b[31mrefused
and 2 more failures; 'tierwise logs --failed' shows every task that failed`
	if got == nil || got.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", got, want)
	}
}
