// Package warning counts what a reader has had to put right, so that each rule gives one warning
// however often it applies.
package warning

import "fmt"

// Log gathers the warnings of one file. The zero value is ready to use.
type Log struct{ entries []entry }

type entry struct {
	rule, first string
	line, count int
}

// Note counts a case of a rule, such as "a negative runtime counts as 0". The line may be 0.
func (l *Log) Note(line int, rule, subject string) {
	for i := range l.entries {
		if l.entries[i].rule == rule {
			l.entries[i].count++
			return
		}
	}
	l.entries = append(l.entries, entry{rule, subject, line, 1})
}

// Warnings returns one warning for each rule that applied.
func (l *Log) Warnings(path string) (warnings []string) {
	for _, e := range l.entries {
		place := path
		cases := fmt.Sprintf("%d cases, the first %.80q", e.count, e.first)
		if e.line > 0 {
			place = fmt.Sprintf("%s:%d", path, e.line)
		}
		if e.count == 1 {
			cases = fmt.Sprintf("1 case, %.80q", e.first)
		}
		warnings = append(warnings, fmt.Sprintf("%s: %s (%s)", place, e.rule, cases))
	}
	return warnings
}
