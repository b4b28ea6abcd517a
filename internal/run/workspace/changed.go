package workspace

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
)

// isWorthChecking reports whether a run claims to have brought something up to date.
func isWorthChecking(outcome *engine.Outcome) bool {
	didNothing := outcome.Placements == nil && outcome.Hops == nil
	return outcome.Status == engine.StatusDone && !didNothing
}

// changedElsewhere names the files on other sites that have changed during the run. A VM that has been
// stopped is not started again to be asked.
func (w *Work) changedElsewhere(ctx context.Context, outcome *engine.Outcome, sites *fleet.Fleet) []string {
	if !isWorthChecking(outcome) {
		return nil
	}
	look := func(ctx context.Context, site string, queries []store.Query) ([]store.Finding, error) {
		if !sites.IsUp(site) {
			return nil, errors.New("it is not up")
		}
		return sites.Look(ctx, site, queries)
	}
	return w.ledger.Folder.ChangedElsewhere(ctx, look)
}

// checkFolder fails a run whose files no longer agree, because something changed one while it went on.
// changed names those that are known already.
func (w *Work) checkFolder(ctx context.Context, outcome *engine.Outcome, changed []string, journal *state.Journal) {
	if !isWorthChecking(outcome) {
		return
	}
	changed = append(changed, w.ledger.Folder.Changed(ctx)...)
	for _, f := range w.ledger.Files.All {
		if f.Unsaved() {
			journal.Saw(f.Name, f.Seen)
			f.MarkSaved()
		}
	}
	if changed == nil {
		return
	}
	which := strconv.Quote(changed[0])
	if len(changed) > 1 {
		which += fmt.Sprintf(" and %d more", len(changed)-1)
	}
	outcome.Status = engine.StatusFailed
	outcome.Published = nil
	outcome.Failures = append(outcome.Failures,
		fmt.Errorf("%s changed during the run; run again to bring the results up to date", which))
}
