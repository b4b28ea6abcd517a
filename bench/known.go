package main

import (
	"fmt"

	"github.com/tierwise/tierwise/schedule"
)

// knownPlan is the best plan that is known for a workflow, a platform and a preference.
type knownPlan struct {
	workflow, platform, prefer string
	weights                    schedule.Figures
	score
	proved bool
}

// score is what a plan takes, or the mean of that over some plans.
type score struct {
	schedule.Figures
	objective float64
}

func (k knownPlan) name() string {
	return fmt.Sprint(shortName(k.workflow), " ", k.platform, " ", k.prefer)
}

func (d dataset) knownPlans() ([]knownPlan, error) {
	rows, err := d.rows("hybrid/best-known.csv")
	if err != nil {
		return nil, err
	}
	plans := make([]knownPlan, len(rows))
	for i, r := range rows {
		weights, err := schedule.Prefer(r.text("prefer"))
		if err != nil {
			return nil, err
		}
		figures := schedule.Figures{Time: r.number("time"), Energy: r.number("energy"), Cost: r.number("cost")}
		plans[i] = knownPlan{
			workflow: r.text("workflow"),
			platform: r.text("platform"),
			prefer:   r.text("prefer"),
			weights:  weights,
			proved:   r.text("proved") == "1",
			score:    score{figures, r.number("objective")},
		}
	}
	return plans, nil
}
