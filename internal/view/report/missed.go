package report

import (
	"fmt"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/schedule"
)

// Missed has a sentence for each limit that a run has passed.
func Missed(missed []schedule.Miss, joules func(float64) string) (sentences []string) {
	for _, m := range missed {
		format := "The deadline of %s was missed by %s."
		show := units.Seconds
		switch m.Limit {
		case schedule.EnergyCapLimit:
			format = "The energy cap of %s was passed by %s."
			show = joules
		case schedule.BudgetLimit:
			format = "The budget of %s was passed by %s."
			show = units.Money
		}
		sentences = append(sentences, fmt.Sprintf(format, show(m.Allowed), show(m.Actual-m.Allowed)))
	}
	return sentences
}
