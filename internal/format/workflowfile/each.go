package workflowfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

// An axis is one name under each, with the values that it takes.
type axis struct {
	name   string
	values []string
	// paths is set when the values are known to name files.
	paths bool
	// table holds the cells when the values are the ids of a CSV file's rows.
	table *table
	// listedBy holds the listings that each value depends on.
	listedBy map[string][]string
	// at is the value of the task being decoded.
	at int
}

var (
	identifier    = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
	reservedNames = []string{"inputs", "outputs", "cores"}
	sourceKeys    = []string{"range", "glob", "csv", "from"}
)

// A stepDecoder finds the values that one step is expanded over, and the listings that they depend on.
type stepDecoder struct {
	*decoder
	step *step
	// listedBy names the listings that all of the step's tasks depend on.
	listedBy []string
}

// decodeEach reads a step's axes and returns how many tasks they make. That is 0 after a fault, and
// while the values are not yet known.
func (sd *stepDecoder) decodeEach(each document.Node) (axes []axis, count int) {
	const what = "names with their values, such as {i: {range: [1, 10]}}"
	if !each.Exists() {
		return nil, 1
	}
	if each.Kind() == document.Map && each.Len() == 0 {
		each.Failf("expected %s", what)
	}
	if each.Kind() == document.Map && each.Len() > 0 {
		count = 1
	}
	for key, source := range each.Entries(what) {
		a := sd.decodeAxis(key, source)
		if count > 0 && len(a.values) > (maxTasks-len(sd.w.Tasks))/count {
			each.Failf("%v", limit.ErrTasks)
			return nil, 0
		}
		count *= len(a.values)
		axes = append(axes, a)
	}
	return axes, count
}

func (sd *stepDecoder) decodeAxis(key, source document.Node) axis {
	a := axis{name: key.Raw()}
	switch {
	case !identifier.MatchString(a.name) || slices.Contains(reservedNames, a.name):
		key.Failf("this cannot name a value; use letters, digits and _, and not inputs, outputs or cores")
	case source.Kind() == document.Map:
		sd.decodeSource(&a, source)
	case slices.Contains(sourceKeys, a.name) && (source.Kind() == document.Scalar || a.name == "range"):
		key.Failf("the values need a name; write each: {item: {%s: …}}", a.name)
	case source.Kind() == document.List:
		a.values = listValues(source)
	default:
		source.Want(document.List, "a list, or one of {range: …}, {glob: …}, {csv: …} and {from: …}")
	}
	return a
}

func listValues(list document.Node) []string {
	if list.Len() == 0 {
		list.Failf("the list is empty, so the step would have no tasks; give a value, or remove the step")
	}
	values := make([]string, 0, list.Len())
	seen := make(map[string]bool, list.Len())
	for item := range list.Items() {
		switch value := item.Raw(); {
		case item.Kind() != document.Scalar:
			item.Want(document.Scalar, "a word or a number")
		case seen[value]:
			item.Failf("%q is listed twice; values name tasks, so they must differ", value)
		default:
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}

func (sd *stepDecoder) decodeSource(a *axis, source document.Node) {
	source.CheckKeys("", sourceKeys...)
	if source.Len() != 1 {
		source.Failf("give exactly one of range, glob, csv and from")
		return
	}
	for key, value := range source.Pairs() {
		switch key.Raw() {
		case "range":
			a.values = rangeValues(value)
		case "glob":
			a.values = sd.globValues(value, a)
			a.paths = true
		case "from":
			a.values = sd.outputsOf(value, a)
			a.paths = true
			producer := sd.findStep(value.Raw())
			if len(a.values) == 0 && producer != nil && producer.count > 0 {
				value.Failf("the step %q has no outputs; give it some, or wait for it with after", value.Raw())
			}
		case "csv":
			a.table = sd.readTable(value, a.name)
			if a.table != nil {
				a.values = a.table.ids
			}
		}
	}
}

// A span is the whole numbers of a range. They are padded with zeros to its width.
type span struct {
	first, last, stride int64
	width               int
}

func (s span) count() int64 { return (s.last-s.first)/s.stride + 1 }

const rangeForm = "[first, last] or [first, last, step]"

func parseRange(node document.Node) (span, error) {
	if node.Kind() != document.List || node.Len() != 2 && node.Len() != 3 {
		return span{}, errors.New("expected " + rangeForm)
	}
	var numbers []int64
	width := 0
	for item := range node.Items() {
		text := strings.TrimSpace(item.Raw())
		n, err := strconv.ParseInt(text, 10, 62)
		if err != nil {
			return span{}, fmt.Errorf("a range takes whole numbers, not %q; list other values one by one", text)
		}
		// A first value such as 001 asks for that many digits throughout.
		if len(numbers) == 0 && len(text) > 1 && text[0] == '0' {
			width = min(len(text), 20)
		}
		numbers = append(numbers, n)
	}
	s := span{first: numbers[0], last: numbers[1], stride: 1, width: width}
	if len(numbers) == 3 {
		s.stride = numbers[2]
	}
	if s.last < s.first || s.stride < 1 {
		return s, errors.New("the range is empty; put the smaller end first, and make any step 1 or more")
	}
	return s, nil
}

func rangeValues(node document.Node) []string {
	if node.Kind() != document.List {
		node.Want(document.List, rangeForm)
		return nil
	}
	s, err := parseRange(node)
	if err == nil && s.count() > maxTasks {
		err = limit.ErrTasks
	}
	if err != nil {
		node.Failf("%v", err)
		return nil
	}
	values := make([]string, 0, s.count())
	for n := s.first; n <= s.last; n += s.stride {
		digits := strconv.FormatInt(n, 10)
		values = append(values, strings.Repeat("0", max(s.width-len(digits), 0))+digits)
	}
	return values
}

func isReserved(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return strings.EqualFold(top, workflow.ReservedFolder)
}
