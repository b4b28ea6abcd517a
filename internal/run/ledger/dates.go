package ledger

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/internal/store"
)

// Programs refuse an index that is older than its data. Sites' clocks differ, and a task may be
// spared although its input was made again, so an output's date is put forward where need be.

// OutputDates is what decides the dates of a task's next outputs. It is a copy, so any goroutine may use it.
type OutputDates struct {
	previous    []store.Content
	newestInput int64
}

// OutputDates is for a task whose inputs are known.
func (as *Assessor) OutputDates(task int32) OutputDates {
	var d OutputDates
	if result := as.tasks.All[task].Result; result != nil {
		d.previous = result.Outputs
	}
	for _, f := range as.files.Reads(task) {
		if f.Content != nil {
			d.newestInput = max(d.newestInput, f.Content.Newest)
		}
	}
	return d
}

// Apply makes outputs no older than their inputs. If none has changed, they keep their former dates.
func (d OutputDates) Apply(outputs []store.Content) []store.Content {
	unchanged := slices.EqualFunc(d.previous, outputs, store.Content.Same)
	outputs = slices.Clone(outputs)
	for i := range outputs {
		if unchanged && d.previous[i].Newest != 0 {
			outputs[i].Dates = d.previous[i].Dates
		}
		outputs[i].Newest = max(outputs[i].Newest, d.newestInput)
	}
	return outputs
}

// datedOutputs returns the outputs of a task's result, no older than what other tasks have since made for it.
// The user's own inputs do not count, so that touching one changes nothing.
func (as *Assessor) datedOutputs(task int32) []store.Content {
	var newest int64
	for _, input := range as.files.graph.Inputs(task) {
		if f := as.files.All[input]; f.isOutput() && f.Content != nil {
			newest = max(newest, f.Content.Newest)
		}
	}
	result := as.tasks.All[task].Result
	outputs := slices.Clone(result.Outputs)
	for i := range outputs {
		// A result from before dates were recorded has none.
		outputs[i].Newest = max(newest, cmp.Or(outputs[i].Newest, result.Began.UnixNano()))
	}
	return outputs
}
