package workflowfile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// A pattern is a text with placeholders. They alternate with its texts, of which there is one more.
type pattern struct {
	texts        []string
	placeholders []placeholder
}

// origin is where a placeholder's value comes from. The origins are in the order in which they become
// known. A key's reach is the last one that its placeholders may use.
type origin uint8

const (
	fromParams origin = iota
	fromEach
	fromInputs
	fromOutputs
	fromLog
	fromCores
)

// A placeholder is one resolved {name.field.part}.
type placeholder struct {
	label  string
	origin origin
	// axis and column locate a value of each.
	axis, column int
	// param is set for the value of a parameter.
	param *param
	// group names an entry of inputs or outputs; "" means them all.
	group string
	// part is one of pathParts, listfile, or "" for the whole value.
	part string
}

const listfile = "listfile"

var pathParts = []string{"name", "stem", "ext", "dir"}

func pathPart(name, part string) string {
	base := path.Base(name)
	// The dot that hides a file starts no extension.
	ext := path.Ext(strings.TrimLeft(base, "."))
	switch {
	case name == "" || part == "":
		return name
	case part == "name":
		return base
	case part == "stem":
		return strings.TrimSuffix(base, ext)
	case part == "ext":
		return ext
	}
	if object, inBucket := strings.CutPrefix(name, workflow.BucketScheme); inBucket {
		bucket, key, _ := strings.Cut(object, "/")
		return workflow.BucketScheme + path.Join(bucket, path.Dir(withoutSlash(key)))
	}
	return path.Dir(name)
}

// pattern finds the placeholders in a scalar, once for all the step's tasks. It returns nil when
// one is at fault.
func (sub *substituter) pattern(node document.Node, reach origin) *pattern {
	p, known := sub.patterns[node]
	if !known {
		if sub.patterns == nil {
			sub.patterns = map[document.Node]*pattern{}
		}
		p = sub.compile(node, reach)
		sub.patterns[node] = p
	}
	return p
}

func (sub *substituter) compile(node document.Node, reach origin) *pattern {
	text := node.Raw()
	p := &pattern{}
	var literal strings.Builder
	var causes []string
	for i := 0; i < len(text); {
		inner := braced(text[i:])
		label := text[i:min(i+len(inner)+2, len(text))]
		root, _, _ := strings.Cut(inner, ".")
		doubled := i > 0 && text[i-1] == '{' && strings.HasPrefix(text[i+len(label):], "}")
		switch {
		case inner == "" || i > 0 && text[i-1] == '$':
			literal.WriteByte(text[i])
			i++
			continue
		case !slices.Contains(sub.names(), root):
			if !doubled {
				sub.warnIfMeant(node, label, root, reach)
			}
			literal.WriteString(label)
		case doubled:
			literal.WriteString(inner)
		default:
			resolved, err := sub.resolve(inner, reach)
			if err != nil {
				causes = append(causes, fmt.Sprintf("%s: %v", label, err))
			}
			resolved.label = label
			p.texts = append(p.texts, literal.String())
			p.placeholders = append(p.placeholders, resolved)
			literal.Reset()
		}
		i += len(label)
	}
	if len(causes) > 0 {
		node.Failf("%s", strings.Join(slices.Compact(causes), " Also "))
		return nil
	}
	p.texts = append(p.texts, literal.String())
	return p
}

// braced returns what lies within the braces that text starts with, or "".
func braced(text string) string {
	if text[0] != '{' {
		return ""
	}
	end := 1 + strings.IndexAny(text[1:], "{}\n")
	if text[end] != '}' {
		return ""
	}
	return text[1:end]
}

// names are the words that start a placeholder in this step.
func (sub *substituter) names() []string {
	names := slices.Clone(reservedNames)
	if sub.params != nil {
		names = append(names, paramsKey)
	}
	for _, a := range sub.axes {
		names = append(names, a.name)
	}
	if sub.hasLog() {
		names = append(names, logName)
	}
	return names
}

// warnIfMeant warns of braces that are left as they are but look meant as a placeholder. A command has
// other uses for braces, so there it warns only of a name that is close to a known one.
func (sub *substituter) warnIfMeant(node document.Node, label, root string, reach origin) {
	if !identifier.MatchString(root) {
		return
	}
	if root == logName {
		node.Warnf("%s stays as it is, since the task has no log; add one, as in log: logs/name.log", label)
	} else if root == paramsKey {
		node.Warnf("%s is not a placeholder and stays as it is; to make it one, declare it under params", label)
	} else if near := spelling.Nearest(root, sub.names()); near != "" {
		node.Warnf("%s is not a placeholder and stays as it is; did you mean %q?", label, near)
	} else if sub.step.body.Get("inputs").Get(root).Exists() {
		node.Warnf("%s is not a placeholder and stays as it is; did you mean {inputs.%s}?", label, root)
	} else if reach < fromCores {
		node.Warnf("%s is not a placeholder and stays as it is; to make it one, declare %s under each", label, root)
	}
}

// resolve finds what the text within a pair of braces stands for.
func (sub *substituter) resolve(inner string, reach origin) (placeholder, error) {
	root, rest, dotted := strings.Cut(inner, ".")
	axisNamed := slices.IndexFunc(sub.axes, func(a axis) bool { return a.name == root })
	if root == paramsKey && axisNamed < 0 {
		return sub.params.resolve(rest)
	}
	var p placeholder
	var fields []string
	parts := pathParts
	switch root {
	case "cores":
		p.origin = fromCores
		parts = nil
	case "inputs", "outputs":
		p.origin = fromInputs
		if root == "outputs" {
			p.origin = fromOutputs
		}
		if reach == fromCores {
			parts = append(slices.Clip(parts), listfile)
		}
		files := sub.step.body.Get(root)
		if !files.Exists() {
			return p, fmt.Errorf("the task has no %s; declare them, or write {{%s}} to keep the braces", root, inner)
		}
		fields = groupNames(files)
	default:
		if root == logName && sub.hasLog() {
			p.origin = fromLog
			break
		}
		p.origin = fromEach
		p.axis = axisNamed
		if t := sub.axes[p.axis].table; t != nil {
			fields = t.columns
			p.column = t.defaultColumn()
		}
	}
	if p.origin > reach {
		return p, fmt.Errorf("it is not yet known under this key; "+
			"use a name from each, or write {{%s}} to keep the braces", inner)
	}
	if !dotted {
		return p, nil
	}
	// A field may itself hold a dot or be called name, so fields are tried before parts.
	field := findField(fields, rest)
	if last := strings.LastIndexByte(rest, '.'); field < 0 && slices.Contains(parts, rest[last+1:]) {
		p.part = rest[last+1:]
		if last < 0 {
			return p, checkBarePart(p, root, fields)
		}
		rest = rest[:last]
		field = findField(fields, rest)
	}
	if field < 0 {
		known := slices.DeleteFunc(slices.Concat(fields, parts), func(name string) bool { return name == "" })
		lastWord := rest[strings.LastIndexByte(rest, '.')+1:]
		return p, fmt.Errorf("%s has no %q; %s", root, rest, spelling.Suggest(lastWord, known))
	}
	p.column = field
	if p.origin != fromEach {
		p.group = fields[field]
	}
	return p, nil
}

// findField returns the place of a name, in another letter case if only one fits, or -1.
func findField(fields []string, name string) int {
	if exact := slices.Index(fields, name); exact >= 0 {
		return exact
	}
	fits := func(field string) bool { return namesColumn(name, field) }
	first := slices.IndexFunc(fields, fits)
	if slices.ContainsFunc(fields[first+1:], fits) {
		return -1
	}
	return first
}

// checkBarePart refuses {row.name} for a table with no such column, which would otherwise quietly
// give a part of the first one.
func checkBarePart(p placeholder, root string, fields []string) error {
	if p.origin == fromEach && len(fields) > 0 {
		return fmt.Errorf("%s has no column %q; %s", root, p.part, spelling.Suggest(p.part, fields))
	}
	return nil
}
