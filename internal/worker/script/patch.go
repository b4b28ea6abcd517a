package script

import (
	"cmp"
	"slices"
	"strings"
)

// An edit replaces some bytes of the script, or none, with text.
type edit struct {
	offset, length uint
	text           string
}

// patch gathers the changes to a script's text, and the helper functions that they call.
type patch struct {
	text    string
	edits   []edit
	helpers []string
}

func (p *patch) replace(offset, length uint, text string) {
	p.edits = append(p.edits, edit{offset: offset, length: length, text: text})
}

func (p *patch) insert(offset uint, text string) {
	p.replace(offset, 0, text)
}

// need has these helper functions defined at the start of the script, each once.
func (p *patch) need(functions ...string) {
	for _, function := range functions {
		if !slices.Contains(p.helpers, function) {
			p.helpers = append(p.helpers, function)
		}
	}
}

// writeTo writes the text with its edits. Those at one offset keep the order in which they were made.
func (p *patch) writeTo(out *strings.Builder) {
	slices.SortStableFunc(p.edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	var done uint
	for _, e := range p.edits {
		out.WriteString(p.text[done:e.offset])
		out.WriteString(e.text)
		done = e.offset + e.length
	}
	out.WriteString(p.text[done:])
}
