package bash

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Join gives a line that any POSIX shell splits into these words. It fails on a character that only
// bash can spell, such as a line break.
func Join(words ...string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		quoted[i], err = syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return "", err
		}
	}
	return strings.Join(quoted, " "), nil
}
