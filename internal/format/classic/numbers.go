// Package classic reads the benchmarks that are nothing but numbers: the Standard Task Graph set,
// ETC matrices, and the lengths of GoCJ.
package classic

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"github.com/tierwise/tierwise/internal/faults"
	"github.com/tierwise/tierwise/internal/units"
	"github.com/tierwise/tierwise/workflow"
)

// A row is the words of a line that has some, before any # comment.
type row struct {
	line  int
	words []string
}

func rows(text string) iter.Seq[row] {
	return func(yield func(row) bool) {
		number := 0
		for line := range strings.Lines(text) {
			line, _, _ = strings.Cut(line, "#")
			words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == ';' || r == '"' })
			if number++; len(words) > 0 && !yield(row{number, words}) {
				return
			}
		}
	}
}

// first returns up to n rows.
func first(text string, n int) (some []row) {
	for r := range rows(text) {
		if some = append(some, r); len(some) == n {
			break
		}
	}
	return some
}

func isWhole(word string) bool {
	_, err := strconv.ParseUint(word, 10, 63)
	return err == nil
}

func (r row) whole() bool {
	for _, word := range r.words {
		if !isWhole(word) {
			return false
		}
	}
	return true
}

// numeric goes by how words start, so that a mistyped number is reported as one.
func (r row) numeric() bool {
	for _, word := range r.words {
		if digits := strings.TrimLeft(word, "+-."); digits == "" || digits[0] < '0' || digits[0] > '9' {
			return false
		}
	}
	return strings.Trim(r.words[0], "0123456789+-.,eE") == ""
}

// sampled is how many rows tell the formats apart.
const sampled = 200

// IsSTG reports whether a text starts with a count and then task 0.
func IsSTG(text string) bool {
	top := first(text, 2)
	return len(top) == 2 && top[0].whole() && len(top[0].words) == 1 && top[1].numeric() && len(top[1].words) >= 3 && top[1].words[0] == "0"
}

// IsGoCJ reports whether a text starts with one whole number on each line.
func IsGoCJ(text string) bool {
	top := first(text, sampled)
	for _, r := range top {
		if len(r.words) > 1 || r.numeric() && strings.Contains(r.words[0], ".") {
			return false
		}
	}
	return len(top) > 0 && top[0].whole()
}

// IsETC reports whether a text starts with numbers. Ask it last.
func IsETC(text string) bool {
	top := first(text, 1)
	return len(top) == 1 && top[0].numeric()
}

type reader struct {
	w    *workflow.Workflow
	errs faults.List
}

func (r *reader) failf(line int, format string, args ...any) {
	r.errs.AddLazily(func() error { return fmt.Errorf("%s:%d: %s", r.w.Path, line, fmt.Sprintf(format, args...)) })
}

func (r *reader) number(line int, word string) float64 {
	value, err := units.ParseNumber(word)
	if err != nil {
		r.failf(line, "%v", err)
	}
	return value
}
