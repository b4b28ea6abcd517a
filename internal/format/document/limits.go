package document

import (
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/format/limit"
)

// A limitError is a refusal that reading the text another way would not lift.
type limitError struct{ error }

func (d *Document) pastLimit(line int, cause string) error {
	return limitError{d.syntaxError(line, cause)}
}

var (
	tooDeep        = fmt.Sprintf("values are nested more than %d deep", maxDepth)
	tooManyValues  = fmt.Sprintf("it holds more than %d values, which is the limit; split it", limit.Values)
	tooManyEntries = fmt.Sprintf(
		"a list or map has more than %d entries, which is the limit; give each task more of the work", limit.Entries)
)

// A level is a list or map that is open, with the entries that it has so far.
type level struct{ indent, entries int }

// overfullLine finds where a list or map of YAML passes so many entries, or returns 0. The parser
// would run out of memory before it got there, so this goes by indentation and commas alone.
func overfullLine(text string, most int) int {
	var blocks []level
	var flows flowLevels
	number := 0
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimLeft(line, " ")
		if content == "" || strings.IndexByte("#\r\n", content[0]) >= 0 {
			continue
		}
		indent := len(line) - len(content)
		if content[0] == '-' { // a list may be level with its key
			indent++
		}
		for len(blocks) > 0 && blocks[len(blocks)-1].indent > indent {
			blocks = blocks[:len(blocks)-1]
		}
		if len(blocks) == 0 || blocks[len(blocks)-1].indent < indent {
			blocks = append(blocks, level{indent: indent})
		}
		block := &blocks[len(blocks)-1]
		block.entries++
		if block.entries > most || flows.count(content, indent) > most {
			return number
		}
	}
	return 0
}

// flowLevels are the lists and maps that are open in brackets.
type flowLevels struct{ open []level }

// count takes a line, and returns the most entries that a list or map has reached in it.
func (f *flowLevels) count(content string, indent int) (most int) {
	// A bracket that is still open at its own indentation was only text.
	if len(f.open) > 0 && indent <= f.open[0].indent {
		f.open = f.open[:0]
	}
	for i := range len(content) {
		switch c, last := content[i], len(f.open)-1; {
		case (c == '[' || c == '{') && last < maxDepth:
			f.open = append(f.open, level{indent: indent, entries: 1})
		case last < 0:
		case c == ']' || c == '}':
			f.open = f.open[:last]
		case c == ',':
			f.open[last].entries++
			most = max(most, f.open[last].entries)
		}
	}
	return most
}
