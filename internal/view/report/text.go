// Package report prints plans, menus, comparisons and estimates as text for people, and some as CSV.
package report

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/schedule"
)

// Count gives a number with its noun: "1 task", "1,200 tasks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Figures gives the three figures in a phrase.
func Figures(f schedule.Figures) string {
	return fmt.Sprintf("%s, %s, %s", units.Seconds(f.Time), units.Joules(f.Energy), units.Money(f.Cost))
}

// share gives a ratio in percent, rounded up, so that "at most" stays true.
func share(ratio float64) string {
	percent := 100 * ratio
	decimals := 0
	if percent < 0.1 {
		decimals = 2
	} else if percent < 10 {
		decimals = 1
	}
	scale := math.Pow10(decimals)
	return fmt.Sprintf("%.*f%%", decimals, math.Ceil(percent*scale-1e-9)/scale)
}

// plain keeps a name from a user's file from steering the terminal.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, name)
}

// table writes indented rows in columns, then an empty line.
func table(out *strings.Builder, rows [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, "\t", plain(cell))
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // Writing to a Builder cannot fail.
	for line := range strings.Lines(text.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	out.WriteString("\n")
}

// Series joins words as a sentence would: "a, b and c".
func Series(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
