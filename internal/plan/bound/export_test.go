package bound

import "github.com/tierwise/tierwise/internal/plan/model"

// NewCoarse treats a problem as it would one that is too large to tell places apart in.
func NewCoarse(p *model.Problem) *Prover { return newProver(p, 0) }
