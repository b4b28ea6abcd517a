package workflow

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/resource"
)

// Holds is the amount of a named resource that the task holds while it runs.
func (t *Task) Holds(name string) float64 {
	for _, r := range t.Resources {
		if r.Name == name {
			return r.Amount
		}
	}
	return 0
}

func (w *Workflow) checkResources(t *Task, errs *errlist.List) {
	for i, r := range t.Resources {
		cause := resource.Fault(r.Name, r.Amount)
		if slices.ContainsFunc(t.Resources[:i], func(earlier Resource) bool { return earlier.Name == r.Name }) {
			cause = fmt.Sprintf("%s is given twice; keep one", r.Name)
		}
		if cause != "" {
			errs.Add(w.Fault(t, "resources: "+cause))
		}
	}
}
