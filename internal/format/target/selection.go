package target

import (
	"errors"
	"slices"
	"sync"

	"github.com/tierwise/tierwise/workflow"
)

// A selection is what has been chosen of a graph so far.
type selection struct {
	whole *workflow.Graph
	steps func() []string
	// targets are spelled so that they mean the same from any working folder, where they are known.
	targets []string
	// needed is by task, and wanted is by file.
	needed, wanted []bool
	// unfollowed are the needed tasks whose own needs are yet to be added.
	unfollowed        []int32
	listings, pending map[string]bool
}

func newSelection(whole *workflow.Graph) *selection {
	return &selection{
		whole:    whole,
		steps:    sync.OnceValue(func() []string { return Steps(whole.Workflow) }),
		needed:   make([]bool, len(whole.Workflow.Tasks)),
		wanted:   make([]bool, len(whole.Files)),
		listings: map[string]bool{},
		pending:  map[string]bool{},
	}
}

func (s *selection) need(task int32) {
	if !s.needed[task] {
		s.needed[task] = true
		s.unfollowed = append(s.unfollowed, task)
	}
}

// want has an output end at its name.
func (s *selection) want(file int32) {
	s.wanted[file] = true
	s.need(s.whole.Files[file].Producer)
}

func (s *selection) wantOutputs(task int32) {
	s.need(task)
	for _, file := range s.whole.Outputs(task) {
		s.want(file)
	}
}

func (s *selection) addListing(name string) {
	if file, exists := s.whole.File(name); exists && s.whole.IsListing(name) {
		s.listings[name] = true
		s.want(file)
	}
}

func (s *selection) addAllListings() {
	for _, listing := range s.whole.Workflow.Listings {
		s.addListing(listing.File)
	}
}

func (s *selection) addPending(steps ...string) {
	for _, step := range steps {
		s.pending[step] = true
		outline := outlineOf(s.whole.Workflow, step)
		if outline == nil {
			s.addAllListings()
			continue
		}
		for _, name := range outline.Listings {
			s.addListing(name)
		}
	}
}

// waitsForNothing reports whether a needed step is pending although every needed listing has been read.
func (s *selection) waitsForNothing() bool {
	isAwaited := func(l workflow.Listing) bool { return s.listings[l.File] && l.Source == "" }
	return len(s.pending) > 0 && !slices.ContainsFunc(s.whole.Workflow.Listings, isAwaited)
}

// addAncestors adds all that the needed tasks wait for, and the tasks whose sites they must share.
func (s *selection) addAncestors() {
	for len(s.unfollowed) > 0 {
		task := s.unfollowed[0]
		s.unfollowed = s.unfollowed[1:]
		t := &s.whole.Workflow.Tasks[task]
		for _, parent := range s.whole.Parents(task) {
			s.need(parent)
		}
		for _, name := range t.ListedBy {
			s.addListing(name)
		}
		for _, name := range t.Inputs {
			s.addListing(s.whole.Within(name))
		}
		if partner, paired := s.whole.Task(t.SameSiteAs); paired {
			s.need(partner)
		}
	}
}

// part returns the workflow of the needed tasks.
func (s *selection) part() *workflow.Workflow {
	whole := s.whole.Workflow
	w := *whole
	w.Part = &workflow.Part{Targets: s.targets, Whole: s.whole}
	w.Tasks = nil
	for i, t := range whole.Tasks {
		if s.needed[i] {
			w.Tasks = append(w.Tasks, t)
		} else {
			w.Part.LeftOut = append(w.Part.LeftOut, int32(i))
		}
	}
	w.Pending = nil
	for _, step := range whole.Pending {
		if s.pending[step] {
			w.Pending = append(w.Pending, step)
		} else {
			w.Part.LeftPending = append(w.Part.LeftPending, step)
		}
	}
	w.Listings = nil
	for _, listing := range whole.Listings {
		if s.listings[listing.File] {
			w.Listings = append(w.Listings, listing)
		}
	}
	w.Obstacles = slices.DeleteFunc(slices.Clone(whole.Obstacles), s.isFaultOfOtherTask)
	s.describeFiles(&w)
	return &w
}

// describeFiles names the part's results. A file stays private if only a task outside the part makes it so.
func (s *selection) describeFiles(w *workflow.Workflow) {
	w.Results = []string{}
	w.Files = slices.Clone(w.Files)
	for i, node := range s.whole.Files {
		isMade := node.Producer != workflow.None && s.needed[node.Producer]
		if isMade && (node.Result || s.wanted[i]) {
			w.Results = append(w.Results, node.Name)
		}
		if node.Private {
			w.Files = append(w.Files, workflow.File{Name: node.Name, Private: true})
		}
	}
}

func (s *selection) isFaultOfOtherTask(err error) bool {
	fault, isPlaced := errors.AsType[*workflow.Error](err)
	if !isPlaced {
		return false
	}
	task, exists := s.whole.Task(fault.Task)
	return exists && !s.needed[task]
}
