package workflowfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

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

// decodeEach reads a step's axes and returns how many tasks they make.
func (sc *scope) decodeEach(each document.Node) (count int, sound bool) {
	const what = "names with their values, such as {i: {range: [1, 10]}}"
	if !each.Exists() {
		return 1, true
	}
	if each.Kind() == document.Map && each.Len() == 0 {
		each.Failf("expected %s", what)
	}
	count, sound = 1, each.Kind() == document.Map && each.Len() > 0
	for key, source := range each.Entries(what) {
		a := axis{name: key.Raw()}
		switch {
		case !identifier.MatchString(a.name) || slices.Contains(reservedNames, a.name):
			key.Failf("this cannot name a value; use letters, digits and _, and not inputs, outputs or cores")
		case source.Kind() == document.Map:
			sc.decodeSource(&a, source)
		case slices.Contains(sourceKeys, a.name) && (source.Kind() == document.Scalar || a.name == "range"):
			key.Failf("the values need a name; write each: {item: {%s: …}}", a.name)
		case source.Want(document.List, "a list, or one of {range: …}, {glob: …}, {csv: …} and {from: …}"):
			a.values = listValues(source)
		}
		sound = sound && len(a.values) > 0
		if sound && len(a.values) > (maxTasks-len(sc.w.Tasks))/count {
			each.Failf("%v", limit.ErrTasks)
			return 0, false
		}
		if sound {
			count *= len(a.values)
		}
		sc.axes = append(sc.axes, a)
	}
	return count, sound
}

// choose sets the axes to their nth combination, the last axis turning fastest.
func (sc *scope) choose(n int) {
	for i := range slices.Backward(sc.axes) {
		a := &sc.axes[i]
		a.at = n % len(a.values)
		n = n / len(a.values)
	}
}

// taskID names the task of a step that has these values.
func taskID(step string, values []string) string { return step + "[" + strings.Join(values, ",") + "]" }

func (sc *scope) currentValues() []string {
	values := make([]string, len(sc.axes))
	for i, a := range sc.axes {
		values[i] = a.values[a.at]
	}
	return values
}

func listValues(list document.Node) []string {
	if list.Len() == 0 {
		list.Failf("the list is empty, so the step would have no tasks; give a value, or remove the step")
	}
	values := make([]string, 0, list.Len())
	seen := make(map[string]bool, list.Len())
	for item := range list.Items() {
		switch value := item.Raw(); {
		case !item.Want(document.Scalar, "a word or a number"):
		case seen[value]:
			item.Failf("%q is listed twice; values name tasks, so they must differ", value)
		default:
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}

func (sc *scope) decodeSource(a *axis, source document.Node) {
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
			a.values = sc.globValues(value, a)
			a.paths = true
		case "from":
			a.values = sc.outputsOf(value, a)
			a.paths = true
			if len(a.values) == 0 && sc.findStep(value.Raw()) != nil && sc.findStep(value.Raw()).count > 0 {
				value.Failf("the step %q has no outputs; give it some, or wait for it with after", value.Raw())
			}
		case "csv":
			a.table = sc.readTable(value, a.name)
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
	s := span{first: numbers[0], last: numbers[1], stride: append(numbers, 1)[2], width: width}
	if s.last < s.first || s.stride < 1 {
		return s, errors.New("the range is empty; put the smaller end first, and make any step 1 or more")
	}
	return s, nil
}

func rangeValues(node document.Node) []string {
	if !node.Want(document.List, rangeForm) {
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

// globValues lists the matches in order. As in a shell, a wildcard passes over hidden files.
func (sc *scope) globValues(node document.Node, a *axis) []string {
	pattern := node.Text("a pattern such as raw/*.fits")
	if pattern == "" {
		return nil
	}
	base, rest := doublestar.SplitPattern(path.Clean(pattern))
	folder, _ := sc.source(base)
	matches := sc.plannedMatches(path.Clean(pattern), a)
	if sc.step.pending {
		return nil
	}
	planned := make(map[string]bool, len(matches))
	for _, name := range matches {
		planned[name] = true
	}
	err := doublestar.GlobWalk(os.DirFS(folder), rest, func(match string, _ fs.DirEntry) error {
		if name := path.Join(base, match); !isReserved(name) && name != "." && !planned[name] && sc.admit(name, a) {
			matches = append(matches, name)
		}
		return nil
	}, doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	switch odd := slices.IndexFunc(matches, func(name string) bool { return !utf8.ValidString(name) }); {
	case err != nil:
		node.Failf("%q cannot be matched: %v", pattern, err)
	case len(matches) == 0 && sc.step.listedBy == nil:
		node.Failf("%q matches nothing in %s; correct the pattern, or put this step after the one that writes the files", pattern, folder)
	case odd >= 0:
		node.Failf("the name %q is not UTF-8; rename the file", matches[odd])
	default:
		slices.Sort(matches)
		return slices.Compact(matches)
	}
	return nil
}

func isReserved(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return strings.EqualFold(top, workflow.ReservedFolder)
}
