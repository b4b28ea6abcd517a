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
	fill substituter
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
	case source.BarePlaceholder() && holdsDottedKey(source):
		source.Want(document.List, "a list")
	case source.Kind() == document.Map:
		sd.decodeSource(&a, source)
	case slices.Contains(sourceKeys, a.name) && (source.Kind() == document.Scalar || a.name == "range"):
		key.Failf("the values need a name; write each: {item: {%s: …}}", a.name)
	case source.Kind() == document.List:
		a.values = sd.listValues(source)
	case sd.params.appearIn(source.Raw()):
		sd.requireList(source)
		a.values = sd.listValues(source)
	default:
		source.Want(document.List, "a list, or one of {range: …}, {glob: …}, {csv: …} and {from: …}")
	}
	return a
}

// eachText reads a scalar under each, where parameters are the only placeholders.
func (sd *stepDecoder) eachText(node document.Node, what string) string {
	if !sd.params.appearIn(node.Raw()) {
		return node.Text(what)
	}
	sd.fill.checkEmptyEnds(node, fromParams)
	return sd.fill.text(node, what, fromParams)
}

// eachValues reads an entry of a list under each. It gives a value for each of those of a parameter.
func (sd *stepDecoder) eachValues(item document.Node, what string) (values []string) {
	if !sd.params.appearIn(item.Raw()) {
		isScalar := item.Want(document.Scalar, what)
		if !isScalar {
			return nil
		}
		return []string{item.Raw()}
	}
	for range sd.fill.variants(item, fromParams) {
		values = append(values, sd.fill.text(item, what, fromParams))
	}
	return values
}

// requireList refuses a parameter of one value in the place of a list. Otherwise --set NAME=a,b would
// quietly give one task.
func (sd *stepDecoder) requireList(source document.Node) {
	pat := sd.fill.pattern(source, fromParams)
	isList := func(p placeholder) bool { return sd.fill.isList(&p) }
	if pat != nil && !slices.ContainsFunc(pat.placeholders, isList) {
		source.Failf("%s is one value, and a list is needed; put its value under params in [brackets]", source.Raw())
	}
}

func (sd *stepDecoder) listValues(list document.Node) []string {
	values := make([]string, 0, list.Len())
	seen := make(map[string]bool, list.Len())
	allScalars := true
	for item := range list.Items() {
		allScalars = allScalars && item.Kind() == document.Scalar
		for _, value := range sd.eachValues(item, "a word or a number") {
			if seen[value] {
				item.Failf("%q is listed twice; values name tasks, so they must differ", value)
				continue
			}
			seen[value] = true
			values = append(values, value)
		}
	}
	if len(values) == 0 && allScalars {
		list.Failf("the list is empty, so the step would have no tasks; give a value, or remove the step")
	}
	return values
}

func (sd *stepDecoder) decodeSource(a *axis, source document.Node) {
	source.CheckKeys("", append(slices.Clip(sourceKeys), "by")...)
	sources := source.Len()
	by := source.Get("by")
	if by.Exists() {
		sources--
	}
	if by.Exists() && !source.Get("csv").Exists() {
		by.Failf("only the rows of a sheet can be grouped; put by beside csv, or remove it")
		return
	}
	if sources != 1 {
		source.Failf("give exactly one of range, glob, csv and from")
		return
	}
	for key, value := range source.Pairs() {
		switch key.Raw() {
		case "range":
			a.values = sd.rangeValues(value)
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
			a.table = sd.readTable(value, a.name, sd.groupingColumns(by))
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

func parseRange(node document.Node, textOf func(document.Node) string) (span, error) {
	if node.Kind() != document.List || node.Len() != 2 && node.Len() != 3 {
		return span{}, errors.New("expected " + rangeForm)
	}
	var numbers []int64
	width := 0
	for item := range node.Items() {
		text := strings.TrimSpace(textOf(item))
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

func (sd *stepDecoder) rangeValues(node document.Node) []string {
	if node.Kind() != document.List {
		node.Want(document.List, rangeForm)
		return nil
	}
	s, err := parseRange(node, func(item document.Node) string {
		if item.Kind() == document.Scalar && !sd.params.appearIn(item.Raw()) {
			return item.Raw()
		}
		return sd.eachText(item, "a whole number")
	})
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
