package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file reads Tierwise's reports.

// Text is what the first element that a selector matches shows, or "" if that is absent or hidden.
func (tab *Tab) Text(selector string) string {
	const script = `(node => node?.checkVisibility() ? node.innerText : "")(document.querySelector(%q))`
	return Eval[string](tab, fmt.Sprintf(script, selector))
}

// Press clicks the first element that a selector matches, with the mouse.
func (tab *Tab) Press(selector string) {
	const script = `(node => {
	  node.scrollIntoView({block: "center"});
	  const box = node.getBoundingClientRect();
	  return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`
	at := Eval[[2]float64](tab, fmt.Sprintf(script, selector))
	tab.Click(at[0], at[1])
}

// Focus gives the keyboard to the first element that a selector matches.
func (tab *Tab) Focus(selector string) {
	Eval[bool](tab, fmt.Sprintf(`document.querySelector(%q).focus(), true`, selector))
}

// Table is the text of one, with the header first.
type Table [][]string

// TableWith finds the first table that has a column of this name.
func (tab *Tab) TableWith(column string) Table {
	const script = `[...document.querySelectorAll("table")]
	  .map(table => [...table.rows].map(row => [...row.cells]))
	  .map(rows => rows.map(cells => cells.map(cell => (cell.querySelector("code") ?? cell).textContent)))
	  .find(([header]) => header.includes(%q)) ?? []`
	table := Eval[Table](tab, fmt.Sprintf(script, column))
	if len(table) == 0 {
		tab.t.Fatalf("no table has the column %q", column)
	}
	return table
}

// Column gives the cells under a name, or nil if there is no such column.
func (t Table) Column(name string) (cells []string) {
	at := slices.Index(t[0], name)
	for _, row := range t[1:] {
		if at >= 0 {
			cells = append(cells, row[at])
		}
	}
	return cells
}

// Label is a text on a chart. X is its left end, in the chart, and Y its middle, in the window.
type Label struct {
	Text        string
	X, Y, Width float64
}

// Labels has the charts drawn again, and lists what the first that a selector matches has written.
func (tab *Tab) Labels(selector string) []Label {
	const script = `new Promise(done => {
	  const canvas = document.querySelector(%q), pens = CanvasRenderingContext2D.prototype, labels = [];
	  const fillText = pens.fillText;
	  pens.fillText = function (text, x, y, ...rest) {
	    const width = this.measureText(text).width, shift = {center: width / 2, right: width}[this.textAlign] ?? 0;
	    if (this.canvas === canvas && text) {
	      labels.push({Text: text, X: x - shift, Y: y + canvas.getBoundingClientRect().top, Width: width});
	    }
	    fillText.call(this, text, x, y, ...rest);
	  };
	  repaintAll();
	  requestAnimationFrame(() => { pens.fillText = fillText; done(labels); });
	})`
	return Eval[[]Label](tab, fmt.Sprintf(script, selector))
}

// Overflowing names what is wider than the window, or has to be scrolled sideways.
func (tab *Tab) Overflowing() []string {
	return Eval[[]string](tab, `[document.documentElement, ...document.querySelectorAll(".frame, #details")]
	  .filter(node => node.scrollWidth > node.clientWidth + 1).map(node => node.innerText.slice(0, 80))`)
}

// KeepPicture leaves a picture of the page in the folder that TIERWISE_PICTURES names, if any.
func (tab *Tab) KeepPicture(name ...string) {
	if folder := os.Getenv("TIERWISE_PICTURES"); folder != "" {
		tab.check(os.WriteFile(filepath.Join(folder, strings.Join(name, "-")+".png"), tab.Picture(), 0o600))
	}
}
