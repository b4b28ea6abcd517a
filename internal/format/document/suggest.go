package document

import (
	"fmt"
	"strings"
)

// Nearest returns the known word that word is most likely a slip for, or "".
func Nearest(word string, known []string) string {
	word = strings.ToLower(strings.TrimSpace(word))
	best := ""
	least := min(len(word)/3, 2) + 1
	for _, candidate := range known {
		if gap := len(candidate) - len(word); max(gap, -gap) >= least || len(word) > 100 {
			continue
		}
		if d := distance(word, strings.ToLower(candidate)); d < least {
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

// distance counts the insertions, deletions, changes and swaps of neighbours between two words.
func distance(a, b string) int {
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(old[j+1], row[j], old[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
