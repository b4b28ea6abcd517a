package workspace

import (
	"context"

	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Inventory says what there is of each of a workflow's files. It changes nothing. pending names the steps
// whose files are not known yet.
func Inventory(
	ctx context.Context, g *workflow.Graph, p *platform.Platform, access Access,
) (files []ledger.Stock, pending []string, err error) {
	if err := engine.CheckInputs(g, p); err != nil {
		return nil, nil, err
	}
	w, err := Preview(ctx, g, p, Options{Access: access, IgnoreHistory: true, alwaysAssess: true})
	if err != nil {
		return nil, nil, err
	}
	return w.ledger.Inventory(), w.Graph.Workflow.Pending, nil
}
