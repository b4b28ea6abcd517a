package ledger

import (
	"slices"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Hold records that a site holds some content.
func (l *Ledger) Hold(hash store.Hash, site string) {
	if !slices.Contains(l.holders[hash], site) {
		l.holders[hash] = append(l.holders[hash], site)
	}
}

// Drop records that a site has turned out not to hold a file with the given content.
func (l *Ledger) Drop(f *File, hash store.Hash, site string) {
	l.holders[hash] = slices.DeleteFunc(l.holders[hash], func(s string) bool { return s == site })
	if site == l.Device && f.Seen.Hash == hash {
		f.Seen = state.File{}
	}
}

// Holds reports whether a site is believed to hold a file.
func (l *Ledger) Holds(f *File, site string) bool {
	return f.Content != nil && slices.Contains(l.holders[f.Content.Hash], site)
}

// Holders lists the usable sites that hold a file, the device first.
func (l *Ledger) Holders(f *File) (sites []string) {
	if f.Content == nil {
		return nil
	}
	for _, name := range l.holders[f.Content.Hash] {
		switch site := l.Platform.Site(name); {
		case site == nil, site.Kind == platform.Function, site.Kind == platform.Store && f.Node != nil && f.Node.Private:
		case site.Kind == platform.Device:
			sites = slices.Insert(sites, 0, name)
		default:
			sites = append(sites, name)
		}
	}
	return sites
}

// Saw records what lies at a file's name; written means that a run has just put it there.
func (l *Ledger) Saw(f *File, seen store.Observation, written bool) {
	now := state.File{Observation: seen, Written: written || f.Seen.Written && f.Seen.Ref == seen.Ref}
	if f.Producer() == workflow.None {
		content := seen.Content()
		if f.Content != nil && !f.Content.Same(content) {
			l.forgetLineages()
		}
		f.Content = &content
		// Whoever made it, it is the user's input now, unless it is part of an output.
		now.Written, now.Supplied = false, l.Graph.Within(f.Name) == ""
	}
	f.unsaved = f.unsaved || !now.SameRecord(f.Seen)
	f.Seen, f.surveyed = now, true
	l.Hold(seen.Hash, l.Device)
}

// Disown records that what lies at the file's name is not a run's to replace.
func (f *File) Disown() { f.Seen.Written, f.unsaved = false, true }

// Unsaved reports whether Seen has changed since this was last asked.
func (f *File) Unsaved() bool {
	unsaved := f.unsaved
	f.unsaved = false
	return unsaved
}
