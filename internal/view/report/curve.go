package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn/train"
)

// Curve prints a learning curve as CSV. A figure that a check does not have is left empty.
func Curve(w io.Writer, curve []train.Point) error {
	optional := func(value float64) string {
		if value == 0 {
			return ""
		}
		return fmt.Sprintf("%.5f", value)
	}
	var text strings.Builder
	text.WriteString("episode,stage,validation,drawn,correlation\n")
	for _, p := range curve {
		fmt.Fprintf(&text, "%d,%d,%.5f,%s,%s\n",
			p.Episode, p.Stage, p.Validation, optional(p.Drawn), optional(p.Correlation))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
