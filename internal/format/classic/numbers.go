// Package classic reads the benchmarks that are nothing but numbers: the Standard Task Graph set,
// ETC matrices, and the lengths of GoCJ.
package classic

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

// A row is a line that has some words before any # comment.
type row struct {
	line int
	text string
	// count is the number of words. They are split only when asked for, as a line may be very long.
	count int
}

func separates(r rune) bool { return unicode.IsSpace(r) || r == ';' || r == '"' }

func (r row) words() []string {
	return slices.AppendSeq(make([]string, 0, r.count), strings.FieldsFuncSeq(r.text, separates))
}

func rows(text string) iter.Seq[row] {
	return func(yield func(row) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line, _, _ = strings.Cut(line, "#")
			count := countWords(line)
			if count > 0 && !yield(row{number, line, count}) {
				return
			}
		}
	}
}

// countWords stops counting once it has passed the limit.
func countWords(line string) (count int) {
	for range strings.FieldsFuncSeq(line, separates) {
		count++
		if count > limit.Numbers {
			break
		}
	}
	return count
}

// A layout is the shape of a text, which is known before any number is read.
type layout struct {
	top          row
	rows, values int
	// width is the length of every row below the first, or -1 if they differ.
	width int
}

func measure(path, text string) (layout, error) {
	var l layout
	for row := range rows(text) {
		switch {
		case l.rows == 0:
			l.top = row
		case l.width == 0 || l.width == row.count:
			l.width = row.count
		default:
			l.width = -1
		}
		l.rows++
		l.values += row.count
		if l.values > limit.Numbers {
			return l, fmt.Errorf("%s: it has more than %d values, which is the limit; split it", path, limit.Numbers)
		}
	}
	return l, nil
}

// first returns a text's first n rows, or all if it has fewer.
func first(text string, n int) (some []row) {
	for r := range rows(text) {
		some = append(some, r)
		if len(some) == n {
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
	for _, word := range r.words() {
		if !isWhole(word) {
			return false
		}
	}
	return true
}

// numeric goes by how words start, so that a mistyped number is reported as one.
func (r row) numeric() bool {
	for _, word := range r.words() {
		if digits := strings.TrimLeft(word, "+-."); digits == "" || digits[0] < '0' || digits[0] > '9' {
			return false
		}
	}
	return strings.Trim(r.words()[0], "0123456789+-.,eE") == ""
}

// sampled is how many rows tell the formats apart.
const sampled = 200

// IsSTG reports whether a text starts with a count and then task 0.
func IsSTG(text string) bool {
	top := first(text, 2)
	if len(top) < 2 || top[0].count != 1 || top[1].count < 3 {
		return false
	}
	return top[0].whole() && top[1].numeric() && top[1].words()[0] == "0"
}

// IsGoCJ reports whether a text starts with one whole number on each line.
func IsGoCJ(text string) bool {
	top := first(text, sampled)
	for _, r := range top {
		if r.count > 1 || r.numeric() && strings.Contains(r.words()[0], ".") {
			return false
		}
	}
	return len(top) > 0 && top[0].whole()
}

// IsETC reports whether a text starts with numbers. The other two formats do too, so ask about them first.
func IsETC(text string) bool {
	top := first(text, 1)
	return len(top) == 1 && top[0].numeric()
}

type reader struct {
	w    *workflow.Workflow
	errs errlist.List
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
