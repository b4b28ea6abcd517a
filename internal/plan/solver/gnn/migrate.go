package gnn

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
)

func firstDesignOf(v Variant) *design { return designFor(v, firstOptionFeatures, slots) }

// Migrate restates a file's numbers, one for each weight, for today's layers. Each weight that its version lacks is 0,
// so the model plans as it did. Numbers that do not fit their version are returned as they are.
func Migrate(version int, v Variant, numbers Numbers) Numbers {
	if version >= FileVersion {
		return numbers
	}
	old := firstDesignOf(v)
	if len(numbers) != old.Size {
		return numbers
	}
	return nn.Reshape(&old.Layout, &designOf(v).Layout, numbers)
}

// String identifies a model. A checkpoint holds a hash of this text for the model that its run started from, so a
// model of version 1 prints as it did in that version, without the weights that Migrate adds.
func (m *Model) String() string {
	if m == nil {
		return "<nil>"
	}
	return fmt.Sprintf("&{%s %v}", m.Variant, m.unmigrated())
}

// unmigrated gives the weights in the layers of version 1, if those can hold them all.
func (m *Model) unmigrated() []float32 {
	if m.Validate() != nil {
		return m.Weights
	}
	old := nn.Reshape(&designOf(m.Variant).Layout, &firstDesignOf(m.Variant).Layout, m.Weights)
	if !slices.Equal(Migrate(1, m.Variant, old), m.Weights) {
		return m.Weights
	}
	return old
}
