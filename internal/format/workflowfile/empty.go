package workflowfile

import (
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
)

// cellPattern is the pattern of a scalar that could hold a table's cell, or nil.
func (sc *scope) cellPattern(node document.Node, reach origin) *pattern {
	if len(sc.axes) == 0 || !strings.Contains(node.Raw(), "{") {
		return nil
	}
	pat := sc.pattern(node, reach)
	if pat == nil || len(pat.placeholders) == 0 {
		return nil
	}
	return pat
}

func (sc *scope) standsForEmptyCell(p *placeholder) bool {
	return p.origin == fromEach && sc.axes[p.axis].table != nil && sc.values(p)[0] == ""
}

// isEmptyCell reports whether an entry of a list is one empty cell and nothing more.
func (sc *scope) isEmptyCell(item document.Node, reach origin) bool {
	pat := sc.cellPattern(item, reach)
	if pat == nil || len(pat.placeholders) > 1 || pat.texts[0] != "" || pat.texts[1] != "" {
		return false
	}
	return sc.standsForEmptyCell(&pat.placeholders[0])
}

// checkEmptyEnds refuses a name such as reads/{row.mate} whose cell is empty. It would name the whole
// folder, and {row.folder}/a would name a file at the root.
func (sc *scope) checkEmptyEnds(item document.Node, reach origin) {
	pat := sc.cellPattern(item, reach)
	if pat == nil {
		return
	}
	refuse := func(p *placeholder) {
		if sc.standsForEmptyCell(p) {
			item.Failf("%s is empty%s, so %q would name another file or a folder; "+
				"fill in the cell, or put the whole name in it", p.label, sc.which(), item.Raw())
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
func (sc *scope) refuseEmptyCells(where document.Node) {
	for item := range where.Items() {
		if sc.isEmptyCell(item, fromEach) {
			item.Failf("%s is empty%s; name a site or a kind of site in the cell", item.Raw(), sc.which())
		}
	}
}
