package lambdazip

import (
	"archive/zip"
	"context"
	"io"
	"time"

	"github.com/tierwise/tierwise/internal/setup/pack"
)

// earliest is the first date that a zip can hold. Every entry has it, so that equal files give an
// equal zip.
var earliest = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

func writeZip(ctx context.Context, w io.Writer, entries []entry) error {
	archive := zip.NewWriter(w)
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: earliest}
		// Lambda runs a function as a user who does not own its files.
		header.SetMode(0o644)
		if e.executable {
			header.SetMode(0o755)
		}
		body, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if err := pack.CopyFile(body, e.source); err != nil {
			return err
		}
	}
	return archive.Close()
}
