package ledger

import (
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
)

// WrittenLog is what a run last put under the name of a log, if anything.
func (l *Ledger) WrittenLog(name string) store.Observation {
	if file := l.known.Files[name]; file.Written {
		return file.Observation
	}
	return store.Observation{}
}

// WroteLog records what a log now holds. No recipe depends on that.
func (l *Ledger) WroteLog(name string, seen store.Observation) {
	l.known.Files[name] = state.File{Observation: seen, Written: true}
}
