package pathset

import (
	"strings"
	"testing"
)

func TestOverlapping(t *testing.T) {
	set := New(strings.Fields("/d /d/a.txt /d/*.txt /d/*.csv /d/.hidden /d/sub/b /dd /e/*/x"))
	for name, want := range map[string]string{
		"/d/a.txt":   "/d /d/*.txt /d/a.txt",
		"/d/a*":      "/d /d/*.csv /d/*.txt /d/a.txt",
		"/d/*":       "/d /d/*.csv /d/*.txt /d/a.txt /d/sub/b",
		"/d/[!a]ub":  "/d /d/sub/b",
		"/e/one":     "/e/*/x",
		"/e/one/y":   "",
		"/elsewhere": "",
	} {
		if got := strings.Join(set.Overlapping(name), " "); got != want {
			t.Errorf("%s overlaps %q, want %q", name, got, want)
		}
	}
}
