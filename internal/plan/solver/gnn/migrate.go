package gnn

import "github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"

// Migrate restates a file's numbers, one for each weight, for today's layers. Each weight that its version lacks is 0,
// so the model plans as it did. Numbers that do not fit their version are returned as they are.
func Migrate(version int, v Variant, numbers Numbers) Numbers {
	old := designFor(v, firstOptionFeatures, slots)
	if version >= FileVersion || len(numbers) != old.Size {
		return numbers
	}
	return nn.Widen(&old.Layout, &designOf(v).Layout, numbers)
}
