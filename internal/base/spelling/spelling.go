// Package spelling finds the word that a misspelt one was meant to be.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// mostTypos is how far a long word may be from the one that is suggested for it.
const mostTypos = 2

// Nearest returns the known word that word is most likely a misspelling of, or "".
func Nearest(word string, known []string) string {
	word = strings.ToLower(strings.TrimSpace(word))
	if len(word) > 100 {
		return ""
	}
	best := ""
	least := min(len(word)/3, mostTypos) + 1
	for _, candidate := range known {
		if gap := len(candidate) - len(word); max(gap, -gap) >= least {
			continue
		}
		if d := typos(word, strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// Suggest says what to write in place of a word that is not one of the known ones.
func Suggest(word string, known []string) string {
	const longestList = 25
	if near := Nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(known) == 0 || len(known) > longestList {
		return "check its spelling"
	}
	return "use one of: " + strings.Join(known, ", ")
}

// typos counts the edits that turn a word into a candidate. A swap of two neighbours counts as one,
// where the edit distance counts two, since it is the commonest slip in a short word.
func typos(word, candidate string) int {
	least := levenshtein.ComputeDistance(word, candidate)
	if least > mostTypos+1 {
		return least // a swap would save only one
	}
	for i := 0; i+1 < len(word); i++ {
		swapped := word[:i] + word[i+1:i+2] + word[i:i+1] + word[i+2:]
		least = min(least, 1+levenshtein.ComputeDistance(swapped, candidate))
	}
	return least
}
