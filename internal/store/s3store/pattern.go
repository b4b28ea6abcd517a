package s3store

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// anyDepth is the part of a pattern that stands for any number of folders.
const anyDepth = "**"

// maxAlternatives bounds the patterns that braces stand for, as each costs a listing.
const maxAlternatives = 10_000

// expandBraces returns the patterns without braces that a valid pattern stands for. It stops once there are
// more than maxAlternatives.
func expandBraces(pattern string) (plain []string) {
	marks := firstBraces(pattern)
	if marks == nil {
		return []string{pattern}
	}
	before := pattern[:marks[0]]
	after := pattern[marks[len(marks)-1]+1:]
	for i := 1; i < len(marks) && len(plain) <= maxAlternatives; i++ {
		plain = append(plain, expandBraces(before+pattern[marks[i-1]+1:marks[i]]+after)...)
	}
	return plain
}

// firstBraces returns the positions of the first opening brace, its commas and its closing brace.
func firstBraces(pattern string) (marks []int) {
	depth := 0
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth == 1:
			return append(marks, i)
		case c == '}':
			depth--
		}
	}
	return nil
}

// literalStart returns the text before the first wildcard, and whether that is the whole pattern.
func literalStart(pattern string) (text string, isWhole bool) {
	var literal strings.Builder
	for i := 0; i < len(pattern); i++ {
		if strings.IndexByte("*?[", pattern[i]) >= 0 {
			return literal.String(), false
		}
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		literal.WriteByte(pattern[i])
	}
	return literal.String(), true
}

// matchParts reports whether the parts of a path match those of a pattern. Unless hidden is set, a part that
// starts with a wildcard passes over hidden names, as it does on a disk.
func matchParts(pattern, names []string, hidden bool) bool {
	if len(pattern) == 0 {
		return len(names) == 0
	}
	part := pattern[0]
	if part == anyDepth && matchParts(pattern[1:], names, hidden) {
		return true
	}
	if len(names) == 0 {
		return false
	}
	if !hidden && strings.HasPrefix(names[0], ".") && strings.IndexAny(part, "*?") == 0 {
		return false
	}
	if part == anyDepth {
		return matchParts(pattern, names[1:], hidden)
	}
	return doublestar.MatchUnvalidated(part, names[0]) && matchParts(pattern[1:], names[1:], hidden)
}
