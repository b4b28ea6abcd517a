package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/page"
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
