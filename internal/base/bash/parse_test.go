package bash

import (
	"strings"
	"testing"
)

func TestNestingIsBounded(t *testing.T) {
	for _, pair := range [][2]string{{"$(", ")"}, {"{ ", "; }"}, {"if ", "; then :; fi"}, {"${a:-", "}"}} {
		nested := func(depth int) string {
			return strings.Repeat(pair[0], depth) + "a" + strings.Repeat(pair[1], depth)
		}
		if _, err := Parse(nested(100)); err != nil {
			t.Errorf("100 of %q: %v", pair[0], err)
		}
		if _, err := Parse(nested(500_000)); err == nil || !strings.Contains(err.Error(), "too deeply") {
			t.Errorf("500,000 of %q: %v", pair[0], err)
		}
	}
}
