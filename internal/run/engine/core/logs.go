package core

import "fmt"

// recordLog takes in what became of the log of a task whose attempt has ended.
func (f *files) recordLog(r *Reply) {
	if r.Call.Attempt == nil {
		return
	}
	name := r.Call.Attempt.Log
	if r.Log.SetAside != "" {
		f.orders.Notice(fmt.Sprintf(movedAside, name, r.Log.SetAside))
	}
	if r.Log.Hash != "" {
		f.workload.Ledger.WroteLog(name, r.Log.Observation)
	}
	switch {
	case r.LogErr == nil:
	case r.Log.Hash == "":
		f.orders.Notice(fmt.Sprintf("warning: the log %s could not be written: %v", name, r.LogErr))
	default:
		f.orders.Notice(fmt.Sprintf("warning: the log %s may have only its two ends: %v", name, r.LogErr))
	}
}
