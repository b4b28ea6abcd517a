package workflowfile

// This file holds what is done with a placeholder that stands for a list of values: a parameter that is
// a list, or a column of a group of rows.

import (
	"iter"
	"slices"

	"github.com/tierwise/tierwise/internal/format/document"
)

// isList reports whether a placeholder may stand for any number of values from each or params.
func (sub *substituter) isList(p *placeholder) bool {
	switch p.origin {
	case fromParams:
		return p.param.isList
	case fromEach:
		t := sub.axes[p.axis].table
		return t != nil && t.groups != nil && !slices.Contains(t.by, p.column)
	}
	return false
}

// A listID tells apart the lists of one text. The columns of a group have the same, and so advance together.
type listID struct {
	param *param
	axis  int
}

// A cursor is a place in a list.
type cursor struct {
	list       listID
	at, length int
}

// cursorOf returns the place in a placeholder's list while variants is at work, or nil.
func (sub *substituter) cursorOf(p *placeholder) *cursor {
	for i := range sub.cursors {
		if sub.cursors[i].list == (listID{p.param, p.axis}) && sub.isList(p) {
			return &sub.cursors[i]
		}
	}
	return nil
}

// variants yields once for each combination of the lists in an entry, and so once if it holds none.
// Meanwhile each of those placeholders stands for one value.
func (sub *substituter) variants(item document.Node, reach origin) iter.Seq[int] {
	return func(yield func(int) bool) {
		count := sub.openCursors(item, reach)
		for n := range count {
			rest := n
			for i := range slices.Backward(sub.cursors) {
				c := &sub.cursors[i]
				c.at = rest % c.length
				rest /= c.length
			}
			if sub.size.exceeded || !yield(n) {
				break
			}
		}
		sub.cursors = sub.cursors[:0]
	}
}

// openCursors starts a cursor for each list in an entry, and returns the number of their combinations.
func (sub *substituter) openCursors(item document.Node, reach origin) int {
	pat := sub.cellPattern(item, reach)
	if pat == nil {
		return 1
	}
	count := 1.0
	for i := range pat.placeholders {
		p := &pat.placeholders[i]
		if sub.isList(p) && sub.cursorOf(p) == nil {
			length := len(sub.values(p))
			sub.cursors = append(sub.cursors, cursor{list: listID{p.param, p.axis}, length: length})
			count = min(count*float64(length), maxBytes/nameBytes+2)
		}
	}
	if count > 1 {
		sub.size.add(item, nameBytes*int(count-1))
	}
	return int(count)
}

// withoutRepeats drops each of the names from start on that equals an earlier one of them. Rows of a
// group that differ only in other columns give the same name, and a file must not be read twice.
func withoutRepeats(names []string, start int) []string {
	if len(names)-start < 2 {
		return names
	}
	seen := make(map[string]bool, len(names)-start)
	kept := names[:start]
	for _, name := range names[start:] {
		if !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}
