package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/view/page"
)

// figures collects the sections of the page that repeats the papers' figures.
type figures struct{ sections []page.Section }

// show prints the sections' tables, and keeps them with their plots for the page.
func (f *figures) show(sections ...page.Section) {
	for _, s := range sections {
		fmt.Printf("### %s\n\n%s\n\n%s\n", s.Title, s.Note, markdown(s.Table))
	}
	f.sections = append(f.sections, sections...)
}

func markdown(table [][]string) string {
	var text strings.Builder
	for i, cells := range table {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "|%s\n", strings.Repeat("---|", len(cells)))
		}
	}
	return text.String()
}

// printHeader starts a table whose rows are printed one by one, as they are measured.
func printHeader(columns ...string) { fmt.Print(markdown([][]string{columns})) }

// writePage writes what has been shown so far, unless path is "".
func (f *figures) writePage(path string) error {
	if path == "" || f.sections == nil {
		return nil
	}
	p := page.Page{Title: "The papers' experiments, repeated", Sections: f.sections,
		Subtitle: "Every number is measured with Tierwise, unless it is marked as a paper's."}
	var text bytes.Buffer
	if err := p.Write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

// grouped has a group of points for each name of x, with one point of each series. They stand side
// by side, so that equal values do not hide each other.
func grouped(title string, x, y page.Axis, series []string, value func(group, series int) float64) page.Plot {
	const width = 0.6
	plot := page.Plot{Title: title, X: x, Y: y}
	for i, name := range series {
		s := page.Series{Name: name, Style: page.Points}
		for group := range x.Names {
			offset := width * ((float64(i)+0.5)/float64(len(series)) - 0.5)
			s.Add(page.Point{X: float64(group) + offset, Y: value(group, i)})
		}
		plot.Series = append(plot.Series, s)
	}
	return plot
}

// change writes a ratio to a tenth of a percent, with no sign where that is 0.
func change(ratio float64) string {
	text := fmt.Sprintf("%+.1f%%", 100*(ratio-1))
	if text[1:] == "0.0%" {
		return text[1:]
	}
	return text
}

func span(ratios []float64) string {
	if len(ratios) == 0 {
		return ""
	}
	return strings.Join(slices.Compact([]string{change(slices.Min(ratios)), change(slices.Max(ratios))}), " to ")
}
