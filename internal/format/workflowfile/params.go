package workflowfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// paramsKey is the key that declares parameters, and the word that starts their placeholders.
const paramsKey = "params"

// A param is one value under params. Those of a nested map have names such as ref.fasta.
type param struct {
	name   string
	isList bool
	// values has one text unless the parameter is a list. It is nil for one that has no value yet.
	values []string
	// text is the whole value, as --set takes it.
	text       string
	overridden bool
}

func (p *param) assign(values []string) {
	p.values = values
	if !p.isList {
		p.text = values[0]
		return
	}
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = listItem(value)
	}
	p.text = "[" + strings.Join(items, ", ") + "]"
}

var plainItem = regexp.MustCompile(`^[\w./][\w./+-]*$`)

// listItem writes a value so that YAML reads it back as it is.
func listItem(value string) string {
	if plainItem.MatchString(value) && !strings.EqualFold(value, "null") {
		return value
	}
	return strconv.Quote(value)
}

// A paramSet holds a workflow's parameters. It is nil for a workflow that has no params key, in which
// {params.name} is plain text.
type paramSet struct {
	names  []string
	byName map[string]*param
}

// ParamNames lists the parameters that a workflow file declares.
func ParamNames(root document.Node) []string {
	set := declareParams(root.Get(paramsKey))
	if set == nil {
		return nil
	}
	return set.names
}

func declareParams(node document.Node) *paramSet {
	if !node.Exists() {
		return nil
	}
	set := &paramSet{byName: map[string]*param{}}
	if node.Kind() != document.Null {
		set.declare("", node)
	}
	return set
}

func (set *paramSet) declare(prefix string, node document.Node) {
	for key, value := range node.Entries("a map from names to values, such as {min_qual: 20}") {
		name := prefix + key.Raw()
		switch {
		case !paramName.MatchString(key.Raw()):
			key.Failf("this cannot name a parameter; use letters, digits, _ and -")
		case value.BarePlaceholder() && holdsDottedKey(value):
			value.Want(document.Scalar, "a value")
		case value.Kind() == document.Map:
			set.declare(name+".", value)
		default:
			p := &param{name: name, isList: value.Kind() == document.List}
			if value.Kind() != document.Null {
				p.assign(paramValues(value))
			}
			set.names = append(set.names, name)
			set.byName[name] = p
		}
	}
}

var paramName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]*$`)

func holdsDottedKey(node document.Node) bool {
	for key := range node.Pairs() {
		if strings.Contains(key.Raw(), ".") {
			return true
		}
	}
	return false
}

// paramValues reads a scalar or a list of them, with the spelling that they have in the file.
func paramValues(node document.Node) []string {
	values := make([]string, 0, max(node.Len(), 1))
	for item := range node.Items() {
		item.Want(document.Scalar, "a word or a number")
		switch text := item.Raw(); {
		case strings.IndexByte(text, 0) >= 0:
			item.Failf("the value holds a NUL character; remove it")
		case paramLabel.MatchString(text):
			item.Failf("a parameter's value is plain text, and cannot use another; " +
				"put both placeholders where the value is used")
		}
		values = append(values, item.Raw())
	}
	return values
}

// find returns the parameter of that name, or an error that says what to write in its place.
func (set *paramSet) find(name string) (*param, error) {
	if p := set.byName[name]; p != nil {
		return p, nil
	}
	within := slices.IndexFunc(set.names, func(known string) bool { return strings.HasPrefix(known, name+".") })
	switch {
	case within >= 0:
		return nil, fmt.Errorf("%q is a map of parameters; name one of them, such as %q", name, set.names[within])
	case len(set.names) == 0:
		return nil, fmt.Errorf("there is no parameter %q; declare it under params in the workflow", name)
	}
	return nil, fmt.Errorf("there is no parameter %q; %s", name, spelling.Suggest(name, set.names))
}

// resolve finds what {params.NAME} or {params.NAME.part} stands for, given the text after the first dot.
func (set *paramSet) resolve(name string) (placeholder, error) {
	p := placeholder{origin: fromParams}
	last := strings.LastIndexByte(name, '.')
	if last >= 0 && set.byName[name[:last]] != nil {
		name, p.part = name[:last], name[last+1:]
		if !slices.Contains(pathParts, p.part) {
			return p, fmt.Errorf("%s has no %q; %s", name, p.part, spelling.Suggest(p.part, pathParts))
		}
	}
	var err error
	p.param, err = set.find(name)
	if err == nil && p.param.values == nil {
		err = fmt.Errorf("the parameter has no value; give it one under params, or with --set %s=VALUE", name)
	}
	return p, err
}

// appearIn reports whether a text may hold the placeholder of a parameter.
func (set *paramSet) appearIn(text string) bool {
	return set != nil && strings.Contains(text, "{"+paramsKey+".")
}

var paramLabel = regexp.MustCompile(`\{params\.[^{}\n]*\}`)

// withParams writes the parameters' values into a text of a step, and leaves its other placeholders.
// It quotes nothing, so the result is only for comparing.
func (d *decoder) withParams(s *step, text string) string {
	if !d.params.appearIn(text) || s.body.Get("each").Get(paramsKey).Exists() {
		return text
	}
	return paramLabel.ReplaceAllStringFunc(text, func(label string) string {
		p, err := d.params.resolve(label[len(paramsKey)+2 : len(label)-1])
		if err != nil {
			return label // expanding the step reports it
		}
		if p.param.isList {
			return "{" + strings.NewReplacer("{", "(", "}", ")").Replace(p.param.text) + "}"
		}
		return pathPart(p.param.text, p.part)
	})
}

// topLevelName reads the name of a file outside any step, where it may hold parameters.
func (d *decoder) topLevelName(node document.Node) string {
	if !d.params.appearIn(node.Raw()) {
		return node.Text("a file name")
	}
	td := d.newTaskDecoder(&step{})
	return td.fill.text(node, "a file name", fromParams)
}

// recipeKeys are those whose values can put a task out of date.
var recipeKeys = []string{"run", "inputs", "outputs", "tools", "container", "conda", "after"}

// paramsInRecipe lists, by name, the parameters under recipeKeys, once a task of the step has been read. One
// that only sets the cores, say, is left out, so that it is never given as the reason for running a task again.
func (sub *substituter) paramsInRecipe() (used []workflow.Param) {
	if sub.params == nil {
		return nil
	}
	var nodes []document.Node
	for _, key := range recipeKeys {
		nodes = appendScalars(nodes, sub.step.body.Get(key))
	}
	for _, node := range nodes {
		pat := sub.patterns[node]
		if pat == nil {
			continue
		}
		for _, p := range pat.placeholders {
			if p.param != nil {
				used = append(used, workflow.Param{Name: p.param.name, Value: p.param.text})
			}
		}
	}
	slices.SortFunc(used, func(a, b workflow.Param) int { return strings.Compare(a.Name, b.Name) })
	return slices.Clip(slices.Compact(used))
}
