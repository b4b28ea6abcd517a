package ledger

import (
	"fmt"
	"path"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

func (l *Ledger) markFormerInputs(known *state.Known) {
	for name, seen := range known.Files {
		for at := name; seen.Supplied && at != path.Dir(at); at = path.Dir(at) {
			if file, ok := l.Graph.File(at); ok && l.Files[file].Producer() != workflow.None {
				l.Files[file].formerInput = max(l.Files[file].formerInput, name)
			}
		}
	}
}

// CheckFormerInputs reports the outputs that would replace what an earlier run read as an input and
// none wrote, as after swapping two keys by mistake. Call it after Survey.
func (l *Ledger) CheckFormerInputs() error {
	var errs errlist.List
	w := l.Graph.Workflow
	for _, f := range l.Files {
		if f.formerInput != "" && f.Seen.Hash != "" && !f.Seen.Written {
			errs.Add(w.Fault(&w.Tasks[f.Producer()], fmt.Sprintf(
				"outputs: %q would replace %q, which an earlier run read as an input; choose another name, or move %s away",
				f.Name, f.formerInput, w.DevicePath(f.Name))))
		}
	}
	return errs.Err()
}
