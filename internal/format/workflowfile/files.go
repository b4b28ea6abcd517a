package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
)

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
func (td *taskDecoder) decodeFileSet(node document.Node, areInputs bool) fileSet {
	isOneGather := node.Len() == 1 && node.Get("from").Exists()
	if node.Kind() != document.Map || node.BarePlaceholder() || isOneGather {
		return fileSet{names: td.appendFiles(nil, node, areInputs)}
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
			set.names = td.appendFiles(set.names, value, areInputs)
			set.groups = append(set.groups, group{name, start, len(set.names)})
		}
	}
	return set
}

// appendFiles reads file names. Among files that are read, {from: step} stands for a step's outputs.
func (td *taskDecoder) appendFiles(names []string, node document.Node, areRead bool) []string {
	td.size.add(node, nameBytes*node.Len())
	if td.size.exceeded {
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
		case !from.Exists():
			names = td.appendEntry(names, item, reach)
		case !areRead:
			from.Failf("a file has one producer, so outputs cannot come from another step; name new files")
		default:
			item.CheckKeys("", "from")
			names = append(names, td.gather(from)...)
		}
	}
	return names
}

// appendEntry reads one entry. It gives a name for each value of the lists in it.
func (td *taskDecoder) appendEntry(names []string, item document.Node, reach origin) []string {
	start := len(names)
	for range td.fill.variants(item, reach) {
		if td.fill.isEmptyCell(item, reach) {
			continue
		}
		td.fill.checkEmptyEnds(item, reach)
		name := td.readName(item, reach)
		if name != "" {
			names = append(names, name)
		}
	}
	return withoutRepeats(names, start)
}

// readName reads the name of one file, or returns "".
func (td *taskDecoder) readName(item document.Node, reach origin) string {
	text := td.fill.text(item, "a file name", reach)
	if !td.hasCommands || !strings.Contains(text, ":") {
		return td.fileName(text)
	}
	if td.fill.applies(item.Raw()) {
		text = td.checkRemoteValues(item, td.fill.pattern(item, reach), text)
	}
	return td.checkedName(item, text)
}

// checkRemoteValues refuses a name that has another site's in its middle, as out/{f} could. It returns the
// name, with a final slash if it is just the folder of a remote file.
func (td *taskDecoder) checkRemoteValues(item document.Node, pat *pattern, name string) string {
	for i := range pat.placeholders {
		p := &pat.placeholders[i]
		value := td.fill.values(p)[0]
		switch {
		case !td.w.Remote.Has(value) || p.part != "" && p.part != "dir":
		case i > 0 || pat.texts[0] != "":
			item.Failf("%s is on another site%s, so it can only begin a name; use its .name or .stem here",
				p.label, td.fill.inTask())
		case p.part == "dir" && p.label == item.Raw():
			return name + "/"
		}
	}
	return name
}

// gather returns all the outputs of the step that a {from: step} names.
func (td *taskDecoder) gather(from document.Node) []string {
	outputs, known := td.gathered[from]
	if !known {
		if td.gathered == nil {
			td.gathered = map[document.Node][]string{}
		}
		outputs = td.outputsOf(from, nil)
		td.gathered[from] = outputs
		// Counting all the step's tasks at once refuses a huge all-to-all before it is built.
		tasks := 1
		for _, a := range td.fill.axes {
			tasks *= len(a.values)
		}
		td.size.add(from, int(min(float64(tasks)*float64(len(outputs))*nameBytes, maxBytes+1)))
	}
	if td.size.exceeded {
		return nil
	}
	return outputs
}
