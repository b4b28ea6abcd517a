package ledger

import (
	"slices"

	"github.com/tierwise/tierwise/internal/store"
)

// FileState says whether a file is as the workflow would make it now.
type FileState string

// The states of a file. An input is always current.
const (
	Input FileState = "input"
	// Current outputs are up to date, and some site holds them.
	Current FileState = "current"
	// Undelivered is Current for a result that is yet to be written at its name.
	Undelivered FileState = "undelivered"
	// Removed outputs are up to date, but are kept nowhere. They are made again only if a task needs them.
	Removed FileState = "removed"
	// Stale outputs are from an earlier run, or have been changed.
	Stale FileState = "stale"
	// Missing outputs are yet to be made.
	Missing FileState = "missing"
)

// Stock is what there is of one file.
type Stock struct {
	Name string `json:"name"`
	// Bytes is 0 for a file that has never been made.
	Bytes int64 `json:"bytes"`
	// Sites are those that hold it, that of its name first.
	Sites   []string  `json:"sites"`
	Current bool      `json:"current"`
	State   FileState `json:"state"`

	// Made is what its task last made of it, if anything. AtItsName means that this lies under its name.
	Made      store.Ref `json:"-"`
	AtItsName bool      `json:"-"`
	IsResult  bool      `json:"-"`
}

// Inventory describes each file of the graph.
func (l *Ledger) Inventory() []Stock {
	stocks := make([]Stock, len(l.Graph.Files))
	for i := range stocks {
		f := l.Files.All[i]
		if f.isOutput() {
			stocks[i] = l.outputStock(int32(i))
		} else {
			stocks[i] = l.inputStock(f)
		}
		stocks[i].Name = f.Name
		stocks[i].IsResult = f.Node.Result
		stocks[i].Current = stocks[i].State != Stale && stocks[i].State != Missing
	}
	return stocks
}

func (l *Ledger) inputStock(f *File) Stock {
	return Stock{Bytes: int64(f.Node.Size), Sites: l.sitesWith(f, f.Seen.Hash, true), State: Input}
}

func (l *Ledger) outputStock(file int32) Stock {
	f := l.Files.All[file]
	s := Stock{Made: l.lastMade(file), Sites: []string{}}
	wasMade := s.Made.Hash != ""
	s.AtItsName = wasMade && f.Seen.Ref == s.Made
	isUpToDate := l.Tasks.All[f.Producer()].Status == UpToDate && !f.edited
	switch {
	case !isUpToDate && f.Seen.Hash != "":
		s.Bytes = f.Seen.Size
		s.Sites = l.sitesWith(f, f.Seen.Hash, true)
	case wasMade:
		s.Bytes = s.Made.Size
		s.Sites = l.sitesWith(f, s.Made.Hash, s.AtItsName)
	}
	isHeld := len(s.Sites) > 0
	switch {
	case !isUpToDate && isHeld:
		s.State = Stale
	case !isUpToDate:
		s.State = Missing
	case !isHeld || l.IsSpent(file) && !s.AtItsName:
		s.State = Removed
		s.Sites = []string{} // what equals it may be held, under another name
	case f.Node.Result && !s.AtItsName:
		s.State = Undelivered
	default:
		s.State = Current
	}
	return s
}

// lastMade is what the last success of a file's task made of it, if anything.
func (l *Ledger) lastMade(file int32) store.Ref {
	task := l.Files.All[file].Producer()
	result := l.Tasks.All[task].Result
	outputs := l.Graph.Outputs(task)
	if result == nil || result.Key() != l.Tasks.key(task) || len(result.Outputs) != len(outputs) {
		return store.Ref{}
	}
	return result.Outputs[slices.Index(outputs, file)].Ref
}

func (l *Ledger) sitesWith(f *File, hash store.Hash, atItsName bool) []string {
	sites := locations{}
	if atItsName {
		sites = sites.with(l.Sites.HomeOf(f))
	}
	for _, site := range l.Sites.copies[hash].usable(l.Sites.Platform, f.isPrivate()) {
		sites = sites.with(site)
	}
	return sites
}
