package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

var (
	// commandKeys mean something only beside run.
	commandKeys = []string{"tools", "needs", "container", "env", "retries", "timeout"}
	taskKeys    = slices.Concat([]string{
		"run", "each", "inputs", "outputs", "output_size", "runtime", "runtime_on", "cores", "memory",
		"kind", "after", "where", "same_site_as", "private",
	}, commandKeys)
)

// decodeTask reads the step with the axes' current values.
func (sc *scope) decodeTask() workflow.Task {
	name, body := sc.step.name, sc.step.body
	t := workflow.Task{ID: name.Raw(), Line: name.Line()}
	if len(sc.axes) > 0 {
		t.Step, t.ID = t.ID, taskID(t.ID, sc.currentValues())
		sc.spend(name, len(t.ID))
	}
	sc.inputs = sc.decodeFileSet(body.Get("inputs"), true)
	sc.outputs = sc.decodeFileSet(body.Get("outputs"), false)
	t.Inputs = sc.inputs.names
	t.Outputs = sc.outputs.names
	for key, value := range body.Entries("") {
		sc.decodeKey(&t, key, value)
	}
	if sc.runs {
		t.Command = sc.decodeCommand(body)
		sc.checkPaths(&t)
	}
	return t
}

func (sc *scope) decodeKey(t *workflow.Task, key, value document.Node) {
	switch key.Raw() {
	case "run", "each", "inputs", "outputs":
	case "kind":
		t.Kind = sc.text(value, "a word", fromEach)
	case "runtime":
		seconds, _ := sc.quantity(value, units.ParseSeconds)
		t.Runtime = &seconds
	case "runtime_on":
		t.RuntimeOn = make([]workflow.SiteRuntime, 0, value.Len())
		sc.spend(value, 2*nameBytes*value.Len())
		for site, runtime := range value.Entries("a map from sites to runtimes") {
			seconds, _ := sc.quantity(runtime, units.ParseSeconds)
			t.RuntimeOn = append(t.RuntimeOn, workflow.SiteRuntime{Site: site.Text("a site's name"), Seconds: seconds})
		}
	case "cores":
		cores, ok := sc.quantity(value, units.ParseNumber)
		t.Cores = cores
		if ok && cores == 0 {
			value.Failf("it must be above 0; leave it out for one core%s", sc.which())
		}
	case "memory":
		t.Memory, _ = sc.quantity(value, units.ParseBytes)
	case "output_size":
		sc.sizeOutputs(value)
	case "after":
		t.After = sc.texts(value, "the name of a task or step")
	case "where":
		t.Where = sc.texts(value, "a site's name or kind")
		if len(t.Where) == 0 {
			sc.refuseEmptyCells(value)
		}
	case "same_site_as":
		t.SameSiteAs = sc.partner(value)
	case "private":
		if text := sc.text(value, "true or false", fromEach); text != "" {
			var err error
			t.Private, err = document.ParseBool(text)
			if err != nil {
				value.Failf("%v%s", err, sc.which())
			}
		}
	default:
		if !slices.Contains(commandKeys, key.Raw()) {
			key.Unknown(taskKeys)
		} else if !sc.runs {
			key.Warnf("this has no effect on a task with no run")
		}
	}
}

// sizeOutputs gives one size to every output, or one to each named entry. A size under files wins.
func (sc *scope) sizeOutputs(node document.Node) {
	apply := func(size document.Node, names []string) {
		bytes, _ := sc.quantity(size, units.ParseBytes)
		for _, name := range names {
			if f := sc.file(name); f.Size == nil {
				f.Size = &bytes
			}
		}
	}
	outputs := sc.step.body.Get("outputs")
	if !outputs.Exists() {
		node.Failf("the task has no outputs; name them, or remove this key")
		return
	}
	if node.Kind() != document.Map || node.BarePlaceholder() {
		apply(node, sc.outputs.names)
		return
	}
	for name, size := range node.Entries("") {
		if outputs.Get(name.Raw()).Exists() {
			apply(size, sc.outputs.pick(name.Raw()))
		} else {
			name.Failf("outputs has no entry of this name; %s", document.Suggest(name.Raw(), groupNames(outputs)))
		}
	}
}

// partner resolves same_site_as. Naming an expanded step means its task with equal values: matched
// by name where this step has all its names, and otherwise by position.
func (sc *scope) partner(node document.Node) string {
	name := sc.text(node, "the name of a task or step", fromEach)
	if !sc.expanded {
		return name
	}
	other := sc.findStep(name)
	if other == nil || !other.hasEach {
		return name
	}
	each := other.body.Get("each")
	own := sc.currentValues()
	var byName []string
	for key := range each.Pairs() {
		if i := slices.IndexFunc(sc.axes, func(a axis) bool { return a.name == key.Raw() }); i >= 0 {
			byName = append(byName, own[i])
		}
	}
	switch each.Len() {
	case len(byName):
		return taskID(name, byName)
	case len(own):
		return taskID(name, own)
	}
	node.Failf("the step %q has many tasks, and this one has no matching each to pair by; name one, as in \"%s[value]\"", name, name)
	return ""
}

// checkPaths holds the files of a task that runs to what its private folder can take.
func (sc *scope) checkPaths(t *workflow.Task) {
	body := sc.step.body
	for _, name := range t.Outputs {
		switch outputs := body.Get("outputs"); {
		case name == "." || !workflow.Inside(name):
			outputs.Failf("%q is not inside the workflow's folder; give a relative name with no .. in it%s", name, sc.which())
		case isReserved(name):
			outputs.Failf("%q lies in %s, which holds the state of runs; choose another folder", name, workflow.ReservedFolder)
		case sc.w.DevicePath(name) == sc.ownFile:
			outputs.Failf("%q is this workflow file, and a run would replace it; choose another name", name)
		}
	}
	check := func(key string, names []string) {
		for _, name := range names {
			if name == "." || name == "/" || name == ".." || strings.HasSuffix(name, "/..") {
				body.Get(key).Failf("%q holds the workflow's own folder; name the files or folders within it that the task needs", name)
			} else if isReserved(name) {
				body.Get(key).Failf("%q lies in %s, which holds the state of runs; move the file", name, workflow.ReservedFolder)
			}
		}
	}
	check("inputs", t.Inputs)
	check("tools", t.Command.Tools)
}

// Keys lists those that a step may have.
func Keys() []string { return slices.Clone(taskKeys) }
