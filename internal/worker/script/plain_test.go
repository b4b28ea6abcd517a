package script

import (
	"slices"
	"testing"
)

func TestOnlyOneProgramWithLiteralWordsIsPlain(t *testing.T) {
	plain := map[string][]string{
		"sort -o b a\n":           {"sort", "-o", "b", "a"},
		`./p 'a $b'"c *" "" k=v;`: {"./p", "a $bc *", "", "k=v"},
		"/bin/echo a#b # note":    {"/bin/echo", "a#b"},
	}
	for _, text := range []string{
		"", "# p", "echo a", "'cd' a", "''", "%1", "a=b", "a=b p", "! p", "p &", "p; q", "p\nq", "# a\np", "p | q",
		"p && q", "(p)", "time p", "export a", "p >a", "p <a", "p $a", `p "$a"`, "p $(q)", "p `q`", "p <(q)", "p *",
		"p a?", "p [a]", "p @(a)", "p {a,b}", "p ~", "p a=~", `p a\ b`, `p "\""`, `p $'a'`, `p $"a"`, "p \\\na",
	} {
		plain[text] = nil
	}
	for text, want := range plain {
		s, err := Read(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got := s.Plain(); !slices.Equal(got, want) {
			t.Errorf("%q has the words %q, want %q", text, got, want)
		}
	}
}
