package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tierwise/tierwise/internal/format/limit"
)

// jsonParser fills a document without copying text. The standard library's token stream allocates
// for each value and knows no lines.
type jsonParser struct {
	doc       *Document
	text      string
	pos, line int
	// values counts those that have been read, and lastKey is the latest key as it is written.
	values  int
	lastKey string
}

// CheckLimits refuses JSON that Parse would find too large, and keeps none of it. Other faults are
// left for whatever decodes the text.
func CheckLimits(path, text string) error {
	err := parseJSON(&Document{path: path, source: text, discard: true})
	if _, past := errors.AsType[limitError](err); past {
		return err
	}
	return nil
}

func parseJSON(doc *Document) error {
	p := jsonParser{doc: doc, text: doc.source, line: 1}
	if err := p.value(0); err != nil {
		return err
	}
	p.peek()
	if p.pos < len(p.text) {
		return p.expected("the end of the file")
	}
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *jsonParser) peek() byte {
	for ; p.pos < len(p.text); p.pos++ {
		switch c := p.text[p.pos]; c {
		case '\n':
			p.line++
		case ' ', '\t', '\r':
		default:
			return c
		}
	}
	return 0
}

func (p *jsonParser) expected(what string) error {
	if p.pos >= len(p.text) {
		return p.doc.syntaxError(p.line, "not valid JSON: the file ends where "+what+" should follow; it may have been cut short")
	}
	found, _ := utf8.DecodeRuneInString(p.text[p.pos:])
	return p.doc.syntaxError(p.line, fmt.Sprintf("not valid JSON: found %q where %s should be", found, what))
}

func (p *jsonParser) value(depth int) error {
	p.values++
	if p.values > limit.Values {
		return p.doc.pastLimit(p.line, tooManyValues)
	}
	switch p.peek() {
	case '{':
		return p.container(Map, '}', depth)
	case '[':
		return p.container(List, ']', depth)
	case '"':
		return p.quoted()
	}
	start := p.pos
	for p.pos < len(p.text) && isWordByte(p.text[p.pos]) {
		p.pos++
	}
	switch word := p.text[start:p.pos]; {
	case word == "null":
		p.doc.add(Null, p.line, 0, 0)
	case word == "true" || word == "false" || word != "" && (word[0] == '-' || '0' <= word[0] && word[0] <= '9'):
		// A number's spelling is judged when it is decoded, where the key is known.
		p.doc.add(Scalar, p.line, start, p.pos)
	default:
		p.pos = start
		return p.expected("a value")
	}
	return nil
}

func isWordByte(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || c == 'E' || c == '.' || c == '-' || c == '+'
}

func (p *jsonParser) container(kind Kind, closer byte, depth int) error {
	if depth >= maxDepth {
		return p.doc.pastLimit(p.line, tooDeep)
	}
	// No format lists its tasks deeper than WfFormat's workflow.specification.tasks.
	listsTasks := depth <= 3 && (p.lastKey == `"tasks"` || p.lastKey == `"jobs"`)
	p.lastKey = ""
	self := p.doc.add(kind, p.line, 0, 0)
	entries := 0
	for p.pos++; p.peek() != closer; entries++ {
		if entries > 0 {
			if p.peek() != ',' {
				return p.expected("a comma or " + string(closer))
			}
			p.pos++
		}
		if listsTasks && entries == limit.Tasks {
			return p.doc.pastLimit(p.line, limit.ErrTasks.Error())
		}
		if kind == Map {
			if err := p.key(); err != nil {
				return err
			}
		}
		if err := p.value(depth + 1); err != nil {
			return err
		}
	}
	p.pos++
	p.doc.finish(self, entries)
	return nil
}

func (p *jsonParser) key() error {
	if p.peek() != '"' {
		return p.expected("a key in double quotes")
	}
	start := p.pos
	if err := p.quoted(); err != nil {
		return err
	}
	p.lastKey = p.text[start:p.pos]
	if p.peek() != ':' {
		return p.expected("a colon")
	}
	p.pos++
	return nil
}

func (p *jsonParser) quoted() error {
	start, escaped := p.pos, false
	for p.pos++; p.pos < len(p.text) && p.text[p.pos] >= ' '; p.pos++ {
		switch p.text[p.pos] {
		case '\\':
			escaped = true
			p.pos++
		case '"':
			p.pos++
			if escaped && !p.doc.discard {
				return p.unescape(p.text[start:p.pos])
			}
			p.doc.add(Scalar, p.line, start+1, p.pos-1)
			return nil
		}
	}
	return p.expected("a closing quote")
}

func (p *jsonParser) unescape(quoted string) error {
	var text string
	if err := json.Unmarshal([]byte(quoted), &text); err != nil {
		return p.doc.syntaxError(p.line, "not valid JSON: "+strings.TrimPrefix(err.Error(), "json: ")+`; write a backslash as \\`)
	}
	p.doc.addText(p.line, text)
	return nil
}
