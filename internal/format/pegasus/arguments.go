package pegasus

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// shellSymbols mean something to the shell that Pegasus starts some jobs with, and nothing to others.
const shellSymbols = "$`;&|<>()*?"

// splitArguments gives the words that a program gets. Pegasus joins a job's arguments with spaces,
// and they are then split at the spaces that are outside quotes and follow no backslash.
func splitArguments(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	inWord, escaped := false, false
	for _, r := range line + " " {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == quote:
			quote = 0
		case quote == '"' && (r == '$' || r == '`'), quote == 0 && strings.ContainsRune(shellSymbols, r):
			return nil, fmt.Errorf("hold %q, which a shell would act on; put it within single quotes", r)
		case quote != 0:
			word.WriteRune(r)
		case r < unicode.MaxASCII && unicode.IsSpace(r):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		case r == '\\':
			escaped = true
		case r == '"' || r == '\'':
			quote = r
		default:
			word.WriteRune(r)
		}
		inWord = true
	}
	if inWord {
		return nil, errors.New("end within quotes or in a backslash; close the quote, or put a backslash before it")
	}
	return words, nil
}
