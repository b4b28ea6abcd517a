package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/learn/sample"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// shownKinds bounds a table of kinds, since every task of a flat workflow may be its own.
const shownKinds = 60

// Fits prints what has been learned of each kind of task, and of the sites.
func Fits(w io.Writer, p *platform.Platform, s *learn.Summary) error {
	var out strings.Builder
	kinds := s.Kinds[:min(len(s.Kinds), shownKinds)]
	for _, measure := range measures {
		writeFitTable(&out, measure, kinds)
	}
	notes := speedNotes(s.Kinds)
	if out.Len() == 0 {
		out.WriteString("No task of this workflow has been measured. Run it, or give --history FILE.\n")
	} else {
		notes = append(notes, fmt.Sprintf("Each line is over the size of a task's inputs. "+
			"%.0f%% of new tasks of the median size should fall in its interval.", 100*learn.IntervalLevel))
	}
	writeSiteTable(&out, p, s)
	notes = append(notes, basisNotes(s.Kinds)...)
	if more := len(s.Kinds) - len(kinds); more > 0 {
		notes = append(notes, fmt.Sprintf("--json shows %s.", Count(more, "more kind")))
	}
	for _, note := range notes {
		out.WriteString(plain(note) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func speedNotes(kinds []learn.KindSummary) (notes []string) {
	for _, k := range kinds {
		for _, on := range k.Speeds {
			notes = append(notes, fmt.Sprintf("On %s, %s has a speed of its own: %.3g.", on.Site, k.Kind, on.Speed))
		}
	}
	return notes
}

// basisNotes say where the runtimes come from that no current fit gives.
func basisNotes(kinds []learn.KindSummary) (notes []string) {
	byBasis := map[workflow.Basis][]string{}
	var recorded, tasks int
	for _, k := range kinds {
		recorded += k.Recorded
		tasks += k.Tasks
		if k.Recorded < k.Tasks {
			byBasis[k.Basis] = append(byBasis[k.Basis], k.Kind)
		}
	}
	if recorded > 0 {
		const text = "%d of %s have run with the same command and inputs, and go by their own record."
		notes = append(notes, fmt.Sprintf(text, recorded, Count(tasks, "task")))
	}
	for _, note := range []struct {
		basis workflow.Basis
		text  string
	}{
		{workflow.Outdated, "Fitted to a command that has changed since: "},
		{workflow.Stated, "Taken as stated: "},
		{workflow.Guessed, fmt.Sprintf("Guessed to take %g s: ", workflow.GuessedRuntime)},
	} {
		names := byBasis[note.basis]
		if len(names) > 8 {
			notes = append(notes, note.text+Count(len(names), "kind")+".")
		} else if names != nil {
			notes = append(notes, note.text+Series(names)+".")
		}
	}
	return notes
}

// measure is something that is fitted for each kind of task.
type measure struct {
	title string
	show  func(float64) string
	fitOf func(learn.KindSummary) *learn.FitSummary
}

var measures = []measure{
	{"runtime at speed 1", units.Seconds, func(k learn.KindSummary) *learn.FitSummary { return k.Runtime }},
	{"size of outputs", units.Bytes, func(k learn.KindSummary) *learn.FitSummary { return k.Output }},
	{"peak memory", units.Bytes, func(k learn.KindSummary) *learn.FitSummary { return k.Memory }},
}

func writeFitTable(out *strings.Builder, m measure, kinds []learn.KindSummary) {
	rows := [][]string{{"kind", "samples", m.title, "RMSE", "R²", "p", "interval"}}
	statistic := func(x *float64, format string) string {
		if x == nil {
			return "-"
		}
		return fmt.Sprintf(format, *x)
	}
	for _, k := range kinds {
		f := m.fitOf(k)
		if f == nil {
			continue
		}
		samples := fmt.Sprint(f.Samples)
		p := statistic(f.P, "%.2g")
		interval := "-"
		if f.Outliers > 0 {
			samples += " + " + Count(f.Outliers, "outlier")
		}
		if f.P != nil && *f.P < 1e-4 {
			p = "<0.0001"
		}
		if f.Interval != nil {
			interval = m.show(f.Interval[0]) + " to " + m.show(f.Interval[1])
		}
		rows = append(rows, []string{
			k.Kind, samples, Formula(f, m.show), m.show(f.RMSE), statistic(f.R2, "%.2f"), p, interval,
		})
	}
	if len(rows) > 1 {
		table(out, rows)
	}
}

// Formula writes a fit, with its slope for a unit near the size of its inputs.
func Formula(f *learn.FitSummary, show func(float64) string) string {
	if f.B == 0 {
		return show(f.A)
	}
	power := min(max(int(math.Log10(max(1, f.At))/3), 0), 4)
	slope := show(f.B*math.Pow(1000, float64(power))) + " per " + []string{"byte", "kB", "MB", "GB", "TB"}[power]
	switch {
	case math.Abs(f.A) <= 1e-9*f.B*f.At:
		return slope
	case f.A < 0:
		return slope + " - " + show(-f.A)
	}
	return show(f.A) + " + " + slope
}

func writeSiteTable(out *strings.Builder, p *platform.Platform, s *learn.Summary) {
	rate := func(bytes float64) string { return units.Bytes(bytes) + "/s" }
	rows := [][]string{{"site", "speed", "startup", "cold start", "boot", "up", "down", "latency"}}
	stated := sample.Pooled(p)
	for _, site := range s.Sites {
		cell := func(learned *float64, show func(float64) string) string {
			if learned == nil {
				return "-"
			}
			return show(*learned)
		}
		againstStated := func(x float64) string {
			return fmt.Sprintf("%.3g, not %.3g", x, stated.Site(site.Name).Speed)
		}
		rows = append(rows, []string{
			site.Name, cell(site.Speed, againstStated),
			cell(site.Startup, units.Seconds), cell(site.ColdStart, units.Seconds), cell(site.Boot, units.Seconds),
			cell(site.Up, rate), cell(site.Down, rate), cell(site.Latency, units.Seconds),
		})
	}
	for _, link := range s.Links {
		name := link.Between[0] + " to " + link.Between[1]
		rows = append(rows, []string{name, "-", "-", "-", "-", rate(link.Bandwidth), rate(link.Bandwidth), "-"})
	}
	if len(rows) > 1 {
		table(out, rows)
		out.WriteString("These replace the platform's figures; a dash leaves one as it is stated.\n")
	}
}
