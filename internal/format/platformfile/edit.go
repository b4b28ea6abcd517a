package platformfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Setting is a new value for one key of a site: the quantity in Value, or if that is "", the List. A key
// within a map is named as in "power.idle".
type Setting struct {
	Site  string   `json:"site"`
	Key   string   `json:"key"`
	Value string   `json:"value,omitempty"`
	List  []string `json:"list,omitempty"`
	// IsText marks a Value that is no quantity, and may need quotes.
	IsText bool `json:"-"`
}

// Editor changes values in the text of a platform file, and leaves every other character alone.
type Editor struct {
	text string
	root *yaml.Node
}

// NewEditor takes the text of a valid platform file, in YAML or JSON.
func NewEditor(text string) (*Editor, error) {
	e := &Editor{}
	err := e.load(text)
	return e, err
}

func (e *Editor) load(text string) error {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		return err
	}
	if len(doc.Content) == 0 {
		return errors.New("the file is empty")
	}
	e.text = text
	e.root = doc.Content[0]
	return nil
}

// Text is the file as it stands.
func (e *Editor) Text() string { return e.text }

// entry finds a key that a map has itself.
func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, name) && (key == nil || mapping.Content[i].Value == name) {
			key = mapping.Content[i]
			value = mapping.Content[i+1]
		}
	}
	return key, value
}

func (e *Editor) site(name string) *yaml.Node {
	_, sites := entry(e.root, "sites")
	_, body := entry(sites, name)
	return body
}

// States reports whether the file gives a key for a site, there or through an alias.
func (e *Editor) States(site, key string) bool {
	body := e.site(site)
	if outer, inner, nested := strings.Cut(key, "."); nested {
		_, body = entry(body, outer)
		key = inner
	}
	return states(body, key)
}

func states(node *yaml.Node, name string) bool {
	switch {
	case node == nil:
		return false
	case node.Kind == yaml.AliasNode:
		return states(node.Alias, name)
	case node.Kind == yaml.SequenceNode:
		for _, merged := range node.Content {
			if states(merged, name) {
				return true
			}
		}
	}
	key, _ := entry(node, name)
	_, merged := entry(node, "<<")
	return key != nil || states(merged, name)
}

// Set makes one change, or says why it cannot.
func (e *Editor) Set(s Setting) error {
	body := e.site(s.Site)
	if body == nil {
		return fmt.Errorf("the site %q is not written out under sites", s.Site)
	}
	if body.Kind == yaml.AliasNode {
		from := e.offset(body)
		alias := "*" + body.Value
		if err := e.splice(from, from+len(alias), "{<<: "+alias+"}"); err != nil {
			return err
		}
		body = e.site(s.Site)
	}
	isJSON := body.Style&yaml.FlowStyle != 0 && body.Content[0].Style&yaml.DoubleQuotedStyle != 0
	text := s.text(isJSON)
	pair := func(key, value string) string {
		if isJSON {
			key = `"` + key + `"`
		}
		return key + ": " + value
	}
	if outer, inner, nested := strings.Cut(s.Key, "."); nested {
		key, value := entry(body, outer)
		isMerged := key == nil && states(body, outer)
		isAlias := key != nil && value.Kind == yaml.AliasNode
		switch {
		case isMerged || isAlias:
			return fmt.Errorf("%s is not written out in the site", outer)
		case key != nil && len(value.Content) > 0:
			body = value
			s.Key = inner
		default:
			s.Key = outer
			text = "{" + pair(inner, text) + "}"
		}
	}
	key, value := entry(body, s.Key)
	if key == nil {
		return e.add(body, pair(s.Key, text))
	}
	return e.replace(key, value, text)
}

// replace puts text in place of a key's value, and keeps any anchor on it.
func (e *Editor) replace(key, value *yaml.Node, text string) error {
	if value.Kind == yaml.SequenceNode && value.Style&yaml.FlowStyle == 0 {
		return e.splice(e.end(key), e.end(value), ": "+text)
	}
	if value.Kind == yaml.ScalarNode && value.Value == "" && value.Style == 0 && value.Anchor == "" {
		colon := e.end(key) + strings.IndexByte(e.text[e.end(key):], ':') + 1
		return e.splice(colon, colon, " "+text)
	}
	if value.Anchor != "" {
		text = "&" + value.Anchor + " " + text
	}
	return e.splice(e.offset(value), e.end(value), text)
}

// add puts an entry after the last of a map's first run of one-line values.
func (e *Editor) add(body *yaml.Node, text string) error {
	last := -1
	for i := 1; i < len(body.Content); i += 2 {
		value := body.Content[i]
		if end := e.end(value); end < 0 || strings.Contains(e.text[e.offset(body.Content[i-1]):end], "\n") {
			break
		}
		last = i
	}
	newline := "\n"
	if strings.Contains(e.text, "\r\n") {
		newline = "\r\n"
	}
	first := body.Content[0]
	flow := body.Style&yaml.FlowStyle != 0
	gap := newline + strings.Repeat(" ", first.Column-1)
	if flow && first.Line == body.Line {
		gap = " "
	}
	if flow {
		gap = "," + gap
	}
	if last < 0 {
		return e.splice(e.offset(first), e.offset(first), text+gap)
	}
	at := e.end(body.Content[last])
	if !flow { // a comment stays with its line
		at += strings.IndexAny(e.text[at:]+"\n", "\r\n")
	}
	return e.splice(at, at, gap+text)
}

func (e *Editor) splice(from, to int, text string) error {
	if to < from {
		return errors.New("the old value is written in a form that cannot be replaced")
	}
	return e.load(e.text[:from] + text + e.text[to:])
}

var bareWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.+-]*$`)
var bareNumber = regexp.MustCompile(`^[0-9.]+$`)

func (s Setting) text(isJSON bool) string {
	quote := func(word string) string {
		quoted, _ := json.Marshal(word)
		return string(quoted)
	}
	asText := func(word string) string {
		if isJSON || !bareWord.MatchString(word) || strings.EqualFold(word, "null") {
			return quote(word)
		}
		return word
	}
	switch {
	case s.IsText:
		return asText(s.Value)
	case s.Value != "" && isJSON && !bareNumber.MatchString(s.Value):
		return quote(s.Value)
	case s.Value != "":
		return s.Value
	}
	words := make([]string, len(s.List))
	for i, word := range s.List {
		words[i] = asText(word)
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// offset is where a node starts in the text.
func (e *Editor) offset(node *yaml.Node) (at int) {
	for range node.Line - 1 {
		at += strings.IndexByte(e.text[at:], '\n') + 1
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(e.text[at:])
		at += size
	}
	return at
}

var (
	// preamble is an anchor or a tag before a value.
	preamble = regexp.MustCompile(`^(?:[&!]\S+\s+)*`)
	quoted   = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	// closing is the end of a flow collection, after its last value.
	closing = regexp.MustCompile(`^(?:\s|,|#.*)*[\]}]`)
)

// end is where a node ends in the text, or -1 if that cannot be told.
func (e *Editor) end(node *yaml.Node) int {
	at := e.offset(node)
	at += len(preamble.FindString(e.text[at:]))
	match := func(pattern *regexp.Regexp) int {
		if found := pattern.FindString(e.text[at:]); found != "" {
			return at + len(found)
		}
		return -1
	}
	switch {
	case node.Kind == yaml.AliasNode:
		return at + 1 + len(node.Value)
	case node.Kind == yaml.ScalarNode && node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return match(quoted)
	case node.Kind == yaml.ScalarNode && node.Value != "" && strings.HasPrefix(e.text[at:], node.Value):
		return at + len(node.Value)
	case node.Kind == yaml.ScalarNode:
		return -1
	}
	at++
	if len(node.Content) > 0 {
		at = e.end(node.Content[len(node.Content)-1])
	}
	if at < 0 || node.Style&yaml.FlowStyle == 0 {
		return at
	}
	return match(closing)
}
