package checker

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// checkOffered requires that each of a task's resources is on offer, from its site or from the platform.
func (r *rules) checkOffered(t *workflow.Task, s *platform.Site) error {
	for _, asked := range t.Resources {
		covers := func(offered platform.Supply) bool {
			return offered.Name == asked.Name && offered.Amount >= asked.Amount
		}
		isOffered := slices.ContainsFunc(s.Resources, covers) || slices.ContainsFunc(r.platform.Resources, covers)
		if asked.Amount > 0 && !isOffered {
			return fmt.Errorf("it needs %g of %s, and neither the site nor the platform has so much",
				asked.Amount, asked.Name)
		}
	}
	return nil
}

// checkSupplies holds some tasks to the resources of their owner, which is a site or the platform.
func (r *rules) checkSupplies(
	owner string, supplies []platform.Supply, tasks []int32, rows []*schedule.Placement,
) error {
	for _, supply := range supplies {
		use := load{name: fmt.Sprintf("the %s of %s", supply.Name, owner), capacity: supply.Amount}
		for _, task := range tasks {
			use.add(rows[task].Start, rows[task].Finish, r.tasks[task].Holds(supply.Name))
		}
		if err := use.check(); err != nil {
			return err
		}
	}
	return nil
}
