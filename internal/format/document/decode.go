package document

import (
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/nameindex"
	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/limit"
)

// The methods in this file record a fault and return the zero value when a node is not what they
// need, so a decoder goes on and finds the rest. An absent node gives the zero value and no fault.

// Want reports whether the node is of the kind, and records a fault if it is of another. The message
// says what was expected.
func (n Node) Want(kind Kind, what string) bool {
	found := n.Kind()
	switch {
	case found == kind || found == Absent:
	case found == Null:
		n.Failf("it has no value; give %s, or remove it", what)
	case found == Scalar:
		n.Failf("expected %s, not %.60q", what, n.Raw())
	case found == List:
		n.Failf("expected %s, not a list", what)
	case n.BarePlaceholder():
		n.Failf("YAML reads a bare {placeholder} as a map; put the value in quotes")
	default:
		n.Failf("expected %s, not a map", what)
	}
	return found == kind
}

// BarePlaceholder reports whether the node looks like {name} written without quotes.
func (n Node) BarePlaceholder() bool {
	return n.Kind() == Map && n.Len() == 1 && Node{n.doc, n.index + 2}.Kind() == Null
}

// Entries yields the keys and values of a map, leaving out and reporting a key that is repeated.
func (n Node) Entries(what string) iter.Seq2[Node, Node] {
	return func(yield func(key, value Node) bool) {
		if n.Kind() != Map {
			n.Want(Map, what)
			return
		}
		var seen keySet
		if n.Len() > len(seen.few) {
			seen.many = newManyKeys(n)
		}
		for key, value := range n.Pairs() {
			first := seen.add(key)
			if first != key {
				key.Failf("this key is repeated from line %d; keep one, or rename the other", first.Line())
			} else if !yield(key, value) {
				return
			}
		}
	}
}

// A keySet needs no allocation for the small maps that most are.
type keySet struct {
	few   [12]Node
	count int
	many  *manyKeys
}

// manyKeys holds the keys of a large map.
type manyKeys struct {
	records []uint32
	index   nameindex.Index
}

func newManyKeys(of Node) *manyKeys {
	keys := &manyKeys{records: make([]uint32, 0, of.Len())}
	keys.index = nameindex.New(of.Len(), func(i int32) string { return Node{of.doc, keys.records[i]}.Raw() })
	return keys
}

// add returns the first key of this name, which is key itself when the name is new.
func (s *keySet) add(key Node) Node {
	if s.many != nil {
		s.many.records = append(s.many.records, key.index)
		return Node{key.doc, s.many.records[s.many.index.Add()]}
	}
	name := key.Raw()
	for _, earlier := range s.few[:s.count] {
		if earlier.Raw() == name {
			return earlier
		}
	}
	s.few[s.count] = key
	s.count++
	return key
}

// CheckKeys reports whether the node is a map, and records a fault for each repeated or unknown key.
func (n Node) CheckKeys(what string, known ...string) bool {
	for key := range n.Entries(what) {
		if !slices.Contains(known, key.Raw()) {
			key.Unknown(known)
		}
	}
	return n.Kind() == Map
}

// Unknown records that the node, a key, is none of the known ones.
func (n Node) Unknown(known []string) {
	const format = "unknown key; %s"
	if !n.doc.recorded[findingKey{n.index, format}] {
		n.Failf(format, spelling.Suggest(n.Raw(), known))
	}
}

// Need returns a key's value in a map, and records a fault with the remedy when it is absent.
func (n Node) Need(key, remedy string) Node {
	value := n.Get(key)
	if !value.Exists() && n.Kind() == Map {
		n.Failf(key+" is missing; %s", remedy)
	}
	return value
}

// Text is a scalar's text, which must not be empty.
func (n Node) Text(what string) string {
	if n.Kind() != Scalar {
		n.Want(Scalar, what)
		return ""
	}
	text := n.Raw()
	if text == "" || strings.IndexByte(text, 0) >= 0 {
		n.Failf("expected %s, not %.60q", what, text)
		return ""
	}
	return text
}

// Texts reads one text or a list of them.
func (n Node) Texts(what string) []string {
	texts := slices.Grow([]string(nil), n.Len())
	for item := range n.Items() {
		if text := item.Text(what); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Choice reads one of the given words, in any letter case.
func (n Node) Choice(words ...string) string {
	text := n.Text("one of " + strings.Join(words, ", "))
	word := strings.ToLower(strings.TrimSpace(text))
	if text != "" && !slices.Contains(words, word) {
		n.Failf("%q is not known; %s", text, spelling.Suggest(text, words))
		return ""
	}
	return word
}

// Bool reads true or false, or YAML's older words for them.
func (n Node) Bool() bool {
	text := n.Text("true or false")
	value, err := ParseBool(text)
	if text != "" && err != nil {
		n.Failf("%v", err)
	}
	return value
}

// ParseBool reads the words that Node.Bool does.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("expected true or false, not %q", text)
}

// Quantity reads a number with one of the parsers of package units.
func (n Node) Quantity(parse func(string) (float64, error)) float64 {
	if n.Kind() != Scalar {
		n.Want(Scalar, "a number")
		return 0
	}
	value, err := parse(n.Raw())
	if err != nil {
		n.Failf("%v", err)
	}
	return value
}

// ParseCount reads a whole number that is not negative and fits an int anywhere.
func ParseCount(text string) (float64, error) {
	value, err := units.ParseNumber(text)
	if err == nil && (value != math.Trunc(value) || value > math.MaxInt32) {
		return 0, fmt.Errorf("%q is not a whole number up to %d", text, math.MaxInt32)
	}
	return value, err
}

// ParseMachines reads a number of identical machines.
func ParseMachines(text string) (float64, error) {
	count, err := ParseCount(text)
	if err == nil && (count < 1 || count > limit.Machines) {
		return 0, fmt.Errorf("%q is not between 1 and %d", text, limit.Machines)
	}
	return count, err
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Variable reads the name of an environment variable. Its message never quotes the text, which may
// be a secret given by mistake.
func (n Node) Variable() string {
	if n.Exists() && !variableName.MatchString(n.Raw()) {
		n.Failf("expected only the name of an environment variable, such as API_TOKEN; set its value in your shell")
		return ""
	}
	return n.Raw()
}

// CheckVersion reports whether a file's version key, which may be absent, is one that can be read.
func (n Node) CheckVersion(newest int) bool {
	version := n.Quantity(func(text string) (float64, error) {
		version, err := ParseCount(text)
		if err != nil || version == 0 {
			return 0, fmt.Errorf("%q is not a version of this format; write %d, or remove the key", text, newest)
		}
		return version, nil
	})
	if version > float64(newest) {
		n.Failf("the file is version %g, and this tierwise reads up to version %d; upgrade tierwise", version, newest)
	}
	return version <= float64(newest)
}
