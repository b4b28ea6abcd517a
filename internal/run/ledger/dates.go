package ledger

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// Programs refuse an index that is older than its data. Sites' clocks differ, and a task may be
// spared although its input was made again, so an output's date is put forward where need be.

// Dating is what decides the dates of a task's next outputs. It may be used beside the ledger.
type Dating struct {
	previous    []store.Content
	newestInput int64
}

// Dating returns that of a task whose inputs are known.
func (l *Ledger) Dating(task int32) Dating {
	var d Dating
	if result := l.Tasks[task].Result; result != nil {
		d.previous = result.Outputs
	}
	for _, f := range l.Reads(task) {
		if f.Content != nil {
			d.newestInput = max(d.newestInput, f.Content.Newest)
		}
	}
	return d
}

// Apply makes outputs no older than their inputs. If none has changed, they keep their former dates.
func (d Dating) Apply(outputs []store.Content) []store.Content {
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

// dated returns the outputs of a task's result, no older than what other tasks have since made for it.
// The user's own inputs do not count, so that touching one changes nothing.
func (l *Ledger) dated(task int32) []store.Content {
	var newest int64
	for _, input := range l.Graph.Inputs(task) {
		if f := l.Files[input]; f.Producer() != workflow.None && f.Content != nil {
			newest = max(newest, f.Content.Newest)
		}
	}
	result := l.Tasks[task].Result
	outputs := slices.Clone(result.Outputs)
	for i := range outputs {
		// A result from before dates were recorded has none.
		outputs[i].Newest = max(newest, cmp.Or(outputs[i].Newest, result.Began.UnixNano()))
	}
	return outputs
}
