package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/view/page"
)

// htmlFlag names a file for a report.
type htmlFlag struct{ html string }

func (f *htmlFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.html, "html", "", "also write a report, as one HTML `FILE` that works offline")
}

// writePage writes the page that build gives, if one was asked for.
func (f *htmlFlag) writePage(project *tierwise.Project, build func() *page.Page) error {
	if f.html == "" {
		return nil
	}
	return saveFile(f.html, project, func(w io.Writer) error { return build().Write(w) })
}

// recordOf lays a plan out to be drawn.
func recordOf(work *tierwise.Work, choice tierwise.Choice) *timeline.Record {
	return timeline.NewRecord(cmp.Or(choice.For.Graph, work.Whole.Graph), choice.For.Platform, choice.Plan)
}

// pageOf shows a record, with the searches that led to it and what has been learned. work may be nil.
func pageOf(work *tierwise.Work, record *timeline.Record, searches ...page.Search) *page.Page {
	p := page.OfRecord(record)
	p.AddSearches(searches...)
	if work != nil {
		p.AddFits(work.Learned())
	}
	return p
}
