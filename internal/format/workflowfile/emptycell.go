package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
)

// cellPattern is the pattern of a scalar that could hold a table's cell or a parameter, or nil.
func (sub *substituter) cellPattern(node document.Node, reach origin) *pattern {
	mayHoldCell := len(sub.axes) > 0 && strings.Contains(node.Raw(), "{")
	if !mayHoldCell && !sub.params.appearIn(node.Raw()) {
		return nil
	}
	pat := sub.pattern(node, reach)
	if pat == nil || len(pat.placeholders) == 0 {
		return nil
	}
	return pat
}

// standsForEmptyCell counts an empty parameter as one too, and a list only if all its values are empty.
func (sub *substituter) standsForEmptyCell(p *placeholder) bool {
	mayBeEmpty := p.origin == fromParams || p.origin == fromEach && sub.axes[p.axis].table != nil
	isFilled := func(value string) bool { return value != "" }
	return mayBeEmpty && len(sub.values(p)) > 0 && !slices.ContainsFunc(sub.values(p), isFilled)
}

// isEmptyCell reports whether an entry of a list is one empty cell and nothing more.
func (sub *substituter) isEmptyCell(item document.Node, reach origin) bool {
	pat := sub.cellPattern(item, reach)
	if pat == nil || len(pat.placeholders) > 1 || pat.texts[0] != "" || pat.texts[1] != "" {
		return false
	}
	return sub.standsForEmptyCell(&pat.placeholders[0])
}

// checkEmptyEnds refuses a name such as reads/{row.mate} whose cell is empty. It would name the whole
// folder, and {row.folder}/a would name a file at the root.
func (sub *substituter) checkEmptyEnds(item document.Node, reach origin) {
	pat := sub.cellPattern(item, reach)
	if pat == nil {
		return
	}
	refuse := func(p *placeholder) {
		if sub.standsForEmptyCell(p) {
			item.Failf("%s is empty%s, so %q would name another file or a folder; "+
				"fill it in, or put the whole name in it", p.label, sub.inTask(), item.Raw())
		}
	}
	if pat.texts[0] == "" && strings.HasPrefix(pat.texts[1], "/") {
		refuse(&pat.placeholders[0])
	}
	last := len(pat.placeholders) - 1
	if pat.texts[last+1] == "" && strings.HasSuffix(pat.texts[last], "/") {
		refuse(&pat.placeholders[last])
	}
}

// refuseEmptyCells keeps a where of nothing but empty cells from letting a task run anywhere.
func (sub *substituter) refuseEmptyCells(where document.Node) {
	for item := range where.Items() {
		if sub.isEmptyCell(item, fromEach) {
			item.Failf("%s is empty%s; name a site or a kind of site in it", item.Raw(), sub.inTask())
		}
	}
}
