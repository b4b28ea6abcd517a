package progress

import (
	"io"

	"github.com/tierwise/tierwise/internal/engine"
	"github.com/tierwise/tierwise/schedule"
)

type jsonRun struct {
	Status    engine.Status      `json:"status"`
	Predicted schedule.Figures   `json:"predicted"`
	Forecast  *schedule.Forecast `json:"forecast,omitempty"`
	Actual    schedule.Figures   `json:"actual"`
	// EnergySource is measured, modelled or unknown.
	EnergySource string     `json:"energy_source"`
	Meter        string     `json:"meter,omitempty"`
	Grams        *float64   `json:"co2_grams,omitempty"`
	Replans      int        `json:"replans"`
	Tasks        []jsonTask `json:"tasks"`
}

// jsonTask has null times for a task that never started.
type jsonTask struct {
	ID     string           `json:"id"`
	Site   string           `json:"site"`
	State  engine.TaskState `json:"state"`
	Start  *float64         `json:"start"`
	Finish *float64         `json:"finish"`
}

// WriteJSON writes the object that `run --json` promises.
func (s Summary) WriteJSON(w io.Writer) error {
	o := s.Outcome
	run := jsonRun{
		Status: o.Status, Predicted: s.Plan.Figures, Forecast: s.Plan.Forecast, Actual: o.Actual,
		EnergySource: s.energySource(), Meter: o.Meter, Replans: o.Replans,
	}
	if grams, known := s.Platform.Grams(o.Actual.Energy); known && run.EnergySource != unknown {
		run.Grams = &grams
	}
	for _, t := range s.Outcome.Tasks {
		row := jsonTask{ID: t.ID, Site: t.Site, State: t.State}
		if t.Attempts > 0 {
			row.Start, row.Finish = &t.Start, &t.Finish
		}
		run.Tasks = append(run.Tasks, row)
	}
	return writeJSON(w, run)
}
