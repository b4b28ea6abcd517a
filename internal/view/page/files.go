package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/view/report"
	"github.com/tierwise/tierwise/workflow"
)

// The roles of a file, in the order in which they are listed.
const result, input, intermediate = "result", "input", "intermediate"

func roleOf(f timeline.FlowFile) string {
	switch {
	case f.Result:
		return result
	case f.Maker == workflow.None:
		return input
	}
	return intermediate
}

// isMissing reports whether a run has left a file unmade. Its size is then only a guess.
func (s *subject) isMissing(f timeline.FlowFile) bool {
	return f.Maker != workflow.None && s.fates[s.tasks[f.Maker].ID] != 0
}

// sizeOf is NaN where the record has only a stale guess. A plan's own outputs have their estimates.
func (s *subject) sizeOf(f timeline.FlowFile) float64 {
	switch {
	case s.onlyPlanned[f.Name], s.isMissing(f):
		return none
	case f.Maker == workflow.None, s.hasEnded():
		return f.Bytes
	case s.Actual == nil && s.planned[s.tasks[f.Maker].ID] != nil:
		return f.Bytes
	}
	return none
}

// placeOf says where a file lies, or "" if that is not known.
func (s *subject) placeOf(f timeline.FlowFile) string {
	if s.isMissing(f) {
		return "not made"
	}
	at := strings.Join(f.At, ", ")
	if at == "" || f.Maker == workflow.None || s.isDone() {
		return at
	}
	attempt := s.happened[s.tasks[f.Maker].ID]
	if attempt == nil || s.arrivals[arrival{f.Name, at}] {
		return at
	}
	// A run that is not done may have yet to deliver a result.
	if site := s.Actual.Sites[attempt.Site]; site.Name != at {
		return "made on " + site.PoolOrName()
	}
	return at
}

func (s *subject) fileGrid() Grid {
	grid := gridOf("",
		texts("file", s.files, func(f timeline.FlowFile) string { return f.Name }),
		texts("role", s.files, func(f timeline.FlowFile) string {
			switch {
			case s.onlyPlanned[f.Name]:
				return "only in the plan"
			case !s.hasLineage():
				return ""
			}
			return roleOf(f)
		}),
		numbers("size", Bytes, s.files, s.sizeOf),
		texts("where", s.files, s.placeOf),
	)
	roles := []string{result, input, intermediate}
	ranks := each(s.files, func(f timeline.FlowFile) int { return slices.Index(roles, roleOf(f)) })
	grid.Order = orderBy(ranks, cmp.Compare[int])
	return grid
}

func (s *subject) filesSection() Section {
	section := Section{Title: "Results and other files", Listing: ListsFiles}
	switch {
	case !s.hasLineage():
		section.Title = "Files in the timelines"
	case s.Actual == nil:
		section.Note = "Select a file to see what it is to be made from. The sizes of outputs are estimates."
	default:
		section.Note = "Select a file to see what it is made from. " +
			"'tierwise why FILE' adds the commands and the hashes."
	}
	return section
}

// amount counts files.
type amount struct {
	files int
	bytes float64
}

func (a *amount) add(bytes float64) {
	a.files++
	a.bytes += bytes
}

// heap is the files of one role that lie in one place, and route those that move from one place to another.
type (
	heap  struct{ role, place string }
	route struct{ from, to string }
)

// tally adds up files by some key, and keeps the keys in the order in which they came.
type tally[Key comparable] struct {
	keys    []Key
	amounts map[Key]*amount
	total   amount
}

func (t *tally[Key]) add(key Key, bytes float64) {
	if t.amounts == nil {
		t.amounts = map[Key]*amount{}
	}
	if t.amounts[key] == nil {
		t.amounts[key] = &amount{}
		t.keys = append(t.keys, key)
	}
	t.amounts[key].add(bytes)
	t.total.add(bytes)
}

// grid has the largest first.
func (t *tally[Key]) grid(title, counted string, first, second Column) Grid {
	grid := gridOf(title, first, second,
		numbers(counted, Plain, t.keys, func(key Key) float64 { return float64(t.amounts[key].files) }),
		numbers("size", Bytes, t.keys, func(key Key) float64 { return t.amounts[key].bytes }),
	)
	grid.Order = orderBy(t.keys, func(a, b Key) int { return cmp.Compare(t.amounts[b].bytes, t.amounts[a].bytes) })
	return grid
}

// dataSection says where the inputs and the results lie, and what moves.
func (s *subject) dataSection() Section {
	t := s.whole()
	var routes tally[route]
	hasMoved := map[string]bool{}
	for _, hop := range t.Hops {
		routes.add(route{t.Sites[hop.From].PoolOrName(), t.Sites[hop.Site].PoolOrName()}, hop.Bytes)
		hasMoved[hop.File] = true
	}
	var heaps tally[heap]
	var inputs, stayed amount
	for _, f := range s.files {
		if f.At != nil && !s.isMissing(f) {
			heaps.add(heap{roleOf(f) + "s", s.placeOf(f)}, s.sizeOf(f))
		}
		if f.At != nil && f.Maker == workflow.None {
			inputs.add(f.Bytes)
			if !hasMoved[f.Name] {
				stayed.add(f.Bytes)
			}
		}
	}

	section := Section{Title: s.titleOfWhole("Data"), Note: dataNote(routes.total, inputs, stayed)}
	if heaps.keys != nil {
		section.Grids = append(section.Grids, heaps.grid("Where it lies", "files",
			texts("what", heaps.keys, func(h heap) string { return h.role }),
			texts("where", heaps.keys, func(h heap) string { return h.place })))
	}
	if routes.keys != nil {
		section.Grids = append(section.Grids, routes.grid("What moves", "transfers",
			texts("from", routes.keys, func(r route) string { return r.from }),
			texts("to", routes.keys, func(r route) string { return r.to })))
	}
	return section
}

func dataNote(moved, inputs, stayed amount) string {
	if moved.files == 0 {
		return "No file moves between sites."
	}
	transfers := report.Count(moved.files, "transfer")
	if moved.bytes == 0 { // as with guessed sizes
		return "Files move between sites in " + transfers + "."
	}
	note := fmt.Sprintf("%s moves between sites, in %s.", units.Bytes(moved.bytes), transfers)
	if stayed.bytes > 0 {
		const text = " Of %s of inputs, %s stays where it lies."
		note += fmt.Sprintf(text, units.Bytes(inputs.bytes), units.Bytes(stayed.bytes))
	}
	return note
}
