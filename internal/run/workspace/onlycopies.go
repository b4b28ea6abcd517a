package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// onlyCopies is what cleaning would take for good, in all the workflows of a folder.
type onlyCopies struct {
	// spared is the content of the results that do not lie at their names, and results has their names.
	spared  map[store.Hash]bool
	results []string
	// intermediates names the other up-to-date outputs that only the sites' stores hold.
	intermediates []string
}

// findOnlyCopies is for a folder whose state is claimed. Without spareResults, results count as intermediates.
func findOnlyCopies(ctx context.Context, sites *siteAccess, spareResults bool) (*onlyCopies, error) {
	names, err := sites.state.Workflows()
	if err != nil {
		return nil, err
	}
	found := &onlyCopies{spared: map[store.Hash]bool{}}
	for _, name := range names {
		stocks, unknown := takeStock(ctx, sites, filepath.Join(sites.folder, name))
		found.add(stocks, spareResults)
		if unknown == nil || !spareResults {
			continue
		}
		if err := found.addUnknown(sites, name, unknown); err != nil {
			return nil, err
		}
	}
	return found, ctx.Err()
}

func takeStock(ctx context.Context, sites *siteAccess, path string) ([]ledger.Stock, error) {
	g, err := readGraph(ctx, sites, path)
	if err != nil {
		return nil, err
	}
	if err := engine.CheckInputs(g, sites.platform); err != nil {
		return nil, err
	}
	w := &Work{Graph: g, platform: sites.platform, sites: sites}
	if err := w.assess(ctx, sites.state, Options{}); err != nil {
		return nil, err
	}
	return w.ledger.Inventory(), nil
}

func (o *onlyCopies) add(stocks []ledger.Stock, spareResults bool) {
	for _, s := range stocks {
		switch {
		case s.Made == nil || s.AtItsName || len(s.Sites) == 0:
		case s.IsResult && spareResults:
			o.spare(s.Name, s.Made.Hash)
		case s.Current:
			o.intermediates = append(o.intermediates, s.Name)
		}
	}
}

func (o *onlyCopies) spare(name string, hash store.Hash) {
	o.spared[hash] = true
	o.results = append(o.results, name)
}

// addUnknown is for a workflow of which it cannot be told which outputs are results. It spares those that
// were once at their names and are gone, and if the last run was cut short, all that never got there.
func (o *onlyCopies) addUnknown(sites *siteAccess, name string, cause error) error {
	known, err := sites.state.Known(name)
	if err != nil {
		return err
	}
	last, err := sites.state.LastRun(name)
	if err != nil {
		return err
	}
	isThere := namesThatAreThere(known, sites.folder)
	before := len(o.results)
	for _, result := range known.Results {
		for _, output := range result.Outputs {
			there, wasWritten := isThere[output.Hash]
			isHeld := known.Copies[output.Hash] != nil || fleet.DeviceHolds(sites.state.Dir(), output.Ref)
			if isHeld && !there && (wasWritten || last.Status != string(engine.StatusDone)) {
				o.spare("an output of "+result.Task, output.Hash)
			}
		}
	}
	if len(o.results) > before {
		slices.Sort(o.results[before:])
		sites.notice(fmt.Sprintf("it cannot be told which outputs of %s are results: %v", name, cause))
	}
	return nil
}

// namesThatAreThere says, for each content that a run wrote at a name, whether that name is still there.
func namesThatAreThere(known *state.Known, folder string) map[store.Hash]bool {
	w := &workflow.Workflow{Dir: folder}
	isThere := map[store.Hash]bool{}
	for name, file := range known.Files {
		if file.Written {
			_, err := os.Stat(w.DevicePath(name))
			isThere[file.Hash] = isThere[file.Hash] || err == nil
		}
	}
	return isThere
}
