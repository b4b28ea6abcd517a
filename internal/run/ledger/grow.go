package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// Listing returns the file of a listing.
func (l *Ledger) Listing(name string) *File {
	file, _ := l.Graph.File(name)
	return l.Files[file]
}

// made reports whether a listing is up to date, and lies at its name.
func (l *Ledger) made(f *File) bool {
	return l.Tasks[f.Producer()].Status == UpToDate && f.Published()
}

// Current reports whether the tasks that come from a listing are those that it will give.
func (l *Ledger) Current(listing string) bool {
	f := l.Listing(listing)
	return l.made(f) && l.listed[listing] == f.Content.Hash
}

// Unread names the listings that are not current, of the steps whose listings have all been made.
func (l *Ledger) Unread() (names []string) {
	waiting := map[string]bool{}
	for _, listing := range l.Graph.Workflow.Listings {
		for _, step := range listing.Steps {
			waiting[step] = waiting[step] || !l.made(l.Listing(listing.File))
		}
	}
	for _, listing := range l.Graph.Workflow.Listings {
		if slices.ContainsFunc(listing.Steps, func(step string) bool { return !waiting[step] }) && !l.Current(listing.File) {
			names = append(names, listing.File)
		}
	}
	return names
}

// Grow expands the workflow from its unread listings, and assesses it. Tasks and files get new
// indexes, but those that stay keep all that is known of them, and files their identity.
func (l *Ledger) Grow(ctx context.Context) error {
	for unread := l.Unread(); unread != nil; unread = l.Unread() {
		read := map[string]reading{}
		for _, name := range unread {
			read[name] = reading{l.Graph.Workflow.DevicePath(name), l.Listing(name).Content.Hash}
		}
		g, err := l.expanded(read)
		if err == nil {
			err = l.rebase(ctx, g, read)
		}
		if err != nil {
			return fmt.Errorf("expanding the steps that take their tasks from %s: %w", unread[0], err)
		}
	}
	return nil
}

// A reading is where a listing is read, and its content there.
type reading struct {
	path string
	hash store.Hash
}

// Foresee expands the workflow from the former contents of listings that are yet to be made, so
// that a plan can cover it all. former gives the path of one. Whatever does not fit the workflow as
// it is now is left pending.
func (l *Ledger) Foresee(ctx context.Context, former func(listing string) string) error {
	tried := map[string]bool{}
	for {
		// A step's listings are tried together.
		read, step := map[string]reading{}, ""
		for _, listing := range l.Graph.Workflow.Listings {
			if listing.Source != "" || tried[listing.File] || step != "" && !slices.Contains(listing.Steps, step) {
				continue
			}
			step = cmp.Or(step, listing.Steps[0])
			tried[listing.File] = true
			if seen, err := l.disk.IdentifyOutput(ctx, former(listing.File), store.Observation{}); err == nil {
				read[listing.File] = reading{former(listing.File), seen.Hash}
			}
		}
		if step == "" {
			return nil
		} else if len(read) == 0 {
			continue
		}
		if g, err := l.expanded(read); err == nil && !l.readsLeftovers(g) {
			if err := errors.Join(l.rebase(ctx, g, read), l.Grow(ctx)); err != nil {
				return err
			}
		}
	}
}

// readsLeftovers reports whether a graph takes what a run once wrote for an input of the user's.
func (l *Ledger) readsLeftovers(g *workflow.Graph) bool {
	return slices.ContainsFunc(g.Files, func(node workflow.Node) bool {
		_, before := l.Graph.File(node.Name)
		return node.Producer == workflow.None && !before && l.known.Files[node.Name].Written
	})
}

func (l *Ledger) expanded(read map[string]reading) (*workflow.Graph, error) {
	listings := slices.Clone(l.Graph.Workflow.Listings)
	for i := range listings {
		if r, now := read[listings[i].File]; now {
			listings[i].Source = r.path
		}
	}
	expansion := Expansion(l.known)
	expansion.Listings = listings
	w, err := l.Graph.Workflow.Expand(expansion)
	switch {
	case err != nil:
		return nil, err
	case l.opts.Complete == nil:
		return w.Graph()
	}
	return l.opts.Complete(w)
}

// rebase moves the ledger to another graph of the same workflow.
func (l *Ledger) rebase(ctx context.Context, g *workflow.Graph, read map[string]reading) error {
	known := *l.known
	known.Copies, known.Open = nil, slices.Clone(l.Strays)
	next := New(g, l.atFirst, &known, l.opts)
	next.Platform = l.Platform
	next.Closed = l.Closed
	next.holders = l.holders
	next.listed = l.listed
	for i := range l.Tasks {
		old := &l.Tasks[i]
		task, stays := g.Task(l.Graph.Workflow.Tasks[i].ID)
		if stays && next.Blank(task).Key() == l.Blank(int32(i)).Key() {
			next.Strays, next.Tasks[task] = append(next.Strays, next.Tasks[task].Open...), *old
		} else if next.Strays = append(next.Strays, old.Open...); old.Active != nil {
			next.Strays = append(next.Strays, old.Active)
		}
	}
	next.forgetLineages()
	for i, f := range next.Files {
		old := l.tools[f.Name]
		if file, was := l.Graph.File(f.Name); f.Node != nil && was {
			old = l.Files[file]
		} else if f.Node != nil {
			continue
		}
		_, changed := read[g.Within(f.Name)]
		if old == nil || changed || (old.Producer() == workflow.None) != (f.Producer() == workflow.None) {
			continue
		}
		old.Node, next.Files[i] = f.Node, old
		if f.Node == nil {
			next.tools[f.Name] = old
		}
	}
	for name, r := range read {
		next.listed[name] = r.hash
	}
	disk := l.disk
	*l = *next
	if err := l.Survey(ctx, disk); err != nil {
		return err
	}
	l.Assess()
	return nil
}
