package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/shell"
)

// A scope decodes the tasks of one step, and gives placeholders their values.
type scope struct {
	*decoder
	step *step
	runs bool
	axes []axis
	// listedBy names the listings that all of the step's tasks depend on.
	listedBy []string
	// inputs and outputs are those of the task being decoded.
	inputs, outputs fileSet

	// What follows is worked out once for the step.
	patterns map[document.Node]*pattern
	gathered map[document.Node][]string
	script   *shell.Template
	compiled bool
}

// A fileSet is a task's inputs or outputs.
type fileSet struct {
	names  []string
	groups []group
}

// A group is a named entry, which is the names from start to end.
type group struct {
	name       string
	start, end int
}

// pick returns the files of a named entry, or all of them for "".
func (s *fileSet) pick(name string) []string {
	for _, g := range s.groups {
		if g.name == name {
			return s.names[g.start:g.end]
		}
	}
	return s.names
}

// values returns the whole values that a placeholder stands for. The caller must not change them.
func (sc *scope) values(p *placeholder) []string {
	switch p.origin {
	case fromInputs:
		return sc.inputs.pick(p.group)
	case fromOutputs:
		return sc.outputs.pick(p.group)
	}
	a := &sc.axes[p.axis]
	if a.table != nil {
		return a.table.rows[a.at][p.column : p.column+1]
	}
	return a.values[a.at : a.at+1]
}

// text reads a scalar with its placeholders replaced, or records a fault and returns "". A step with
// neither each nor run has no placeholders, so that the flat form can hold any name.
func (sc *scope) text(node document.Node, what string, reach origin) string {
	raw := node.Text(what)
	if len(sc.axes) == 0 && !sc.runs || !strings.Contains(raw, "{") {
		return raw
	}
	pat := sc.pattern(node, reach)
	if pat == nil {
		return ""
	}
	var text strings.Builder
	for i := range pat.placeholders {
		p := &pat.placeholders[i]
		values := sc.values(p)
		if len(values) == 0 {
			node.Failf("%s holds no file%s; take the name from a column, whose cell may be empty", p.label, sc.which())
			return ""
		}
		if len(values) > 1 {
			node.Failf("%s holds %d files where one is needed; name the entry that you mean", p.label, len(values))
			return ""
		}
		text.WriteString(pat.texts[i])
		text.WriteString(pathPart(values[0], p.part))
	}
	text.WriteString(pat.texts[len(pat.placeholders)])
	if text.Len() == 0 || strings.IndexByte(text.String(), 0) >= 0 {
		node.Failf("expected %s, not %q%s", what, text.String(), sc.which())
		return ""
	}
	sc.spend(node, text.Len())
	return text.String()
}

// which says, for a message, which of the step's tasks is at fault.
func (sc *scope) which() string {
	if len(sc.axes) == 0 {
		return ""
	}
	return " (in task " + taskID(sc.step.name.Raw(), sc.currentValues()) + ")"
}

// texts reads one text or a list of them, and leaves out an entry that is one empty cell.
func (sc *scope) texts(node document.Node, what string) []string {
	if !sc.spend(node, nameBytes*node.Len()) {
		return nil
	}
	texts := slices.Grow([]string(nil), node.Len())
	for item := range node.Items() {
		if sc.isEmptyCell(item, fromEach) {
			continue
		}
		if text := sc.text(item, what, fromEach); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// quantity also reports whether the node gave a value.
func (sc *scope) quantity(node document.Node, parse func(string) (float64, error)) (float64, bool) {
	text := sc.text(node, "a number", fromEach)
	if text == "" {
		return 0, false
	}
	value, err := parse(text)
	if err != nil {
		node.Failf("%v%s", err, sc.which())
	}
	return value, err == nil
}

// groupNames lists the named entries of inputs or outputs.
func groupNames(files document.Node) (names []string) {
	for key := range files.Pairs() {
		if key.Raw() != "from" {
			names = append(names, key.Raw())
		}
	}
	return names
}

// decodeFileSet reads inputs or outputs: one entry, a list, or named entries.
func (sc *scope) decodeFileSet(node document.Node, areInputs bool) fileSet {
	if node.Kind() != document.Map || node.BarePlaceholder() || node.Len() == 1 && node.Get("from").Exists() {
		return fileSet{names: sc.appendFiles(nil, node, areInputs)}
	}
	var set fileSet
	for key, value := range node.Entries("") {
		switch name := key.Raw(); {
		case name == "from":
			key.Failf("from cannot name an entry; give it a name of its own, as in parts: {from: step}")
		case name == listfile || !identifier.MatchString(name):
			key.Failf("this cannot name an entry; use letters, digits and _, and not listfile; sizes go under files")
		default:
			if name == "glob" && strings.Contains(value.Raw(), "*") {
				key.Warnf("this names one file, as a glob is matched only under each; use each, or name the folder")
			}
			start := len(set.names)
			set.names = sc.appendFiles(set.names, value, areInputs)
			set.groups = append(set.groups, group{name, start, len(set.names)})
		}
	}
	return set
}

// appendFiles reads file names. Among files that are read, {from: step} stands for a step's outputs.
func (sc *scope) appendFiles(names []string, node document.Node, areRead bool) []string {
	if !sc.spend(node, nameBytes*node.Len()) {
		return names
	}
	names = slices.Grow(names, node.Len())
	reach := fromInputs
	if areRead {
		reach = fromEach
	}
	for item := range node.Items() {
		from := item.Get("from")
		switch {
		case sc.isEmptyCell(item, reach):
		case !from.Exists():
			sc.checkEmptyEnds(item, reach)
			if name := sc.fileName(sc.text(item, "a file name", reach)); name != "" {
				names = append(names, name)
			}
		case !areRead:
			from.Failf("a file has one producer, so outputs cannot come from another step; name new files")
		default:
			item.CheckKeys("", "from")
			names = append(names, sc.gather(from)...)
		}
	}
	return names
}

func (sc *scope) gather(from document.Node) []string {
	outputs, known := sc.gathered[from]
	if !known {
		if sc.gathered == nil {
			sc.gathered = map[document.Node][]string{}
		}
		outputs = sc.outputsOf(from, nil)
		sc.gathered[from] = outputs
		// Paying for all the step's tasks at once refuses a huge all-to-all before it is built.
		tasks := 1
		for _, a := range sc.axes {
			tasks *= len(a.values)
		}
		sc.spend(from, int(min(float64(tasks)*float64(len(outputs))*nameBytes, maxBytes+1)))
	}
	if sc.exhausted {
		return nil
	}
	return outputs
}
