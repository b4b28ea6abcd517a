package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
)

// A substituter replaces the placeholders in one step's values.
type substituter struct {
	step   *step
	size   *sizeLimit
	params *paramSet
	// runs is set when the step has a command.
	runs bool
	axes []axis
	// inputs, outputs and log are those of the task being decoded.
	inputs, outputs fileSet
	log             string
	// patterns holds each value that has been parsed, since all the step's tasks share it.
	patterns map[document.Node]*pattern
	// cursors are in the lists of the entry that is being read.
	cursors []cursor
}

// values returns the whole values that a placeholder stands for. The caller must not change them.
func (sub *substituter) values(p *placeholder) []string {
	all := sub.allValues(p)
	if c := sub.cursorOf(p); c != nil {
		return all[c.at : c.at+1]
	}
	return all
}

func (sub *substituter) allValues(p *placeholder) []string {
	switch p.origin {
	case fromParams:
		return p.param.values
	case fromInputs:
		return sub.inputs.pick(p.group)
	case fromOutputs:
		return sub.outputs.pick(p.group)
	case fromLog:
		return []string{sub.log}
	}
	a := &sub.axes[p.axis]
	if a.table != nil {
		return a.table.cells(a.at, p.column)
	}
	return a.values[a.at : a.at+1]
}

// applies reports whether a text may hold placeholders. A step with neither each nor run has only
// parameters, so that the flat form can hold any name.
func (sub *substituter) applies(text string) bool {
	return (len(sub.axes) > 0 || sub.runs) && strings.Contains(text, "{") || sub.params.appearIn(text)
}

// text reads a scalar with its placeholders replaced, or records a fault and returns "".
func (sub *substituter) text(node document.Node, what string, reach origin) string {
	raw := node.Text(what)
	if !sub.applies(raw) {
		return raw
	}
	pat := sub.pattern(node, reach)
	if pat == nil {
		return ""
	}
	var text strings.Builder
	for i := range pat.placeholders {
		p := &pat.placeholders[i]
		values := sub.values(p)
		if sub.isList(p) {
			values = slices.Compact(slices.Clone(values))
		}
		if sub.isList(p) && len(values) != 1 {
			node.Failf("%s is a list of %d values%s, and one is needed here; give this key a value of its own",
				p.label, len(sub.values(p)), sub.inTask())
			return ""
		}
		if len(values) == 0 {
			node.Failf("%s holds no file%s; take the name from a column, whose cell may be empty",
				p.label, sub.inTask())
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
		node.Failf("expected %s, not %q%s", what, text.String(), sub.inTask())
		return ""
	}
	sub.size.add(node, text.Len())
	return text.String()
}

// inTask says, for a message, which of the step's tasks is at fault.
func (sub *substituter) inTask() string {
	if len(sub.axes) == 0 {
		return ""
	}
	return " (in task " + taskID(sub.step.name.Raw(), sub.currentValues()) + ")"
}

// texts reads one text or a list of them, and leaves out an entry that is one empty cell.
func (sub *substituter) texts(node document.Node, what string) []string {
	sub.size.add(node, nameBytes*node.Len())
	if sub.size.exceeded {
		return nil
	}
	texts := slices.Grow([]string(nil), node.Len())
	for item := range node.Items() {
		start := len(texts)
		for range sub.variants(item, fromEach) {
			if sub.isEmptyCell(item, fromEach) {
				continue
			}
			text := sub.text(item, what, fromEach)
			if text != "" {
				texts = append(texts, text)
			}
		}
		texts = withoutRepeats(texts, start)
	}
	return texts
}

// quantity reads a number, and reports whether the node gave one.
func (sub *substituter) quantity(node document.Node, parse func(string) (float64, error)) (float64, bool) {
	text := sub.text(node, "a number", fromEach)
	if text == "" {
		return 0, false
	}
	value, err := parse(text)
	if err != nil {
		node.Failf("%v%s", err, sub.inTask())
	}
	return value, err == nil
}

// choose sets the axes to their nth combination, the last axis turning fastest.
func (sub *substituter) choose(n int) {
	for i := range slices.Backward(sub.axes) {
		a := &sub.axes[i]
		a.at = n % len(a.values)
		n /= len(a.values)
	}
}

// taskID names the task of a step that has these values.
func taskID(step string, values []string) string { return step + "[" + strings.Join(values, ",") + "]" }

func (sub *substituter) currentValues() []string {
	values := make([]string, len(sub.axes))
	for i, a := range sub.axes {
		values[i] = a.values[a.at]
	}
	return values
}
