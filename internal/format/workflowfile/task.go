package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/shell"
	"github.com/tierwise/tierwise/workflow"
)

var (
	// commandKeys mean something only beside run.
	commandKeys = []string{"tools", "needs", "container", "conda", "env", "retries", "timeout", "log"}
	taskKeys    = slices.Concat([]string{
		"run", "each", "inputs", "outputs", "output_size", "runtime", "runtime_on", "cores", "memory",
		"resources", "kind", "after", "where", "same_site_as", "private", "temp",
	}, commandKeys)
)

// A taskDecoder builds the tasks of one step.
type taskDecoder struct {
	stepDecoder

	// These are worked out once for all the step's tasks.
	gathered map[document.Node][]string
	template string
	script   *shell.Template
	compiled bool
	// memory has seen the memory of the tasks so far.
	memory units.MemoryColumn
}

func (d *decoder) newTaskDecoder(s *step) taskDecoder {
	fill := substituter{step: s, size: &d.size, params: d.params, runs: s.runs}
	return taskDecoder{stepDecoder: stepDecoder{decoder: d, step: s, fill: fill}}
}

// decodeTask reads the step with the axes' current values.
func (td *taskDecoder) decodeTask() workflow.Task {
	name, body := td.step.name, td.step.body
	t := workflow.Task{ID: name.Raw(), Line: name.Line()}
	if len(td.fill.axes) > 0 {
		t.Step = name.Raw()
		t.ID = taskID(t.Step, td.fill.currentValues())
		td.size.add(name, len(t.ID))
	}
	td.fill.inputs = td.decodeFileSet(body.Get("inputs"), true)
	td.fill.outputs = td.decodeFileSet(body.Get("outputs"), false)
	t.Inputs = td.fill.inputs.names
	t.Outputs = td.fill.outputs.names
	for key, value := range body.Entries("") {
		td.decodeKey(&t, key, value)
	}
	if td.fill.runs {
		t.Command = td.decodeCommand(body)
		td.checkPaths(&t)
	}
	return t
}

func (td *taskDecoder) decodeKey(t *workflow.Task, key, value document.Node) {
	switch key.Raw() {
	case "run", "each", "inputs", "outputs":
	case "kind":
		t.Kind = td.fill.text(value, "a word", fromEach)
	case "runtime":
		seconds, _ := td.fill.quantity(value, units.ParseSeconds)
		t.Runtime = &seconds
	case "runtime_on":
		t.RuntimeOn = make([]workflow.SiteRuntime, 0, value.Len())
		td.size.add(value, 2*nameBytes*value.Len())
		for site, runtime := range value.Entries("a map from sites to runtimes") {
			seconds, _ := td.fill.quantity(runtime, units.ParseSeconds)
			t.RuntimeOn = append(t.RuntimeOn, workflow.SiteRuntime{Site: site.Text("a site's name"), Seconds: seconds})
		}
	case "cores":
		cores, ok := td.fill.quantity(value, units.ParseNumber)
		t.Cores = cores
		if ok && cores == 0 {
			value.Failf("it must be above 0; leave it out for one core%s", td.fill.inTask())
		}
	case "memory":
		t.Memory = td.decodeMemory(value)
	case "resources":
		t.Resources = td.decodeResources(value)
	case "output_size":
		td.sizeOutputs(value)
	case "after":
		t.After = td.fill.texts(value, "the name of a task or step")
	case "where":
		t.Where = td.fill.texts(value, "a site's name or kind")
		if len(t.Where) == 0 {
			td.fill.refuseEmptyCells(value)
		}
	case "same_site_as":
		t.SameSiteAs = td.sameSiteAs(value)
	case "private":
		t.Private = td.decodeFlag(value)
	case "temp":
		t.Temp = td.decodeFlag(value)
	default:
		if !slices.Contains(commandKeys, key.Raw()) {
			key.Unknown(taskKeys)
		} else if !td.fill.runs {
			key.Warnf("this has no effect on a task with no run")
		}
	}
}

func (td *taskDecoder) decodeMemory(node document.Node) float64 {
	bytes, _ := td.fill.quantity(node, func(text string) (float64, error) {
		warning := td.memory.Add(text)
		if warning != "" {
			node.Warnf("%s", warning)
		}
		return units.ParseBytes(text)
	})
	return bytes
}

func (td *taskDecoder) decodeFlag(node document.Node) bool {
	text := td.fill.text(node, "true or false", fromEach)
	if text == "" {
		return false
	}
	isSet, err := document.ParseBool(text)
	if err != nil {
		node.Failf("%v%s", err, td.fill.inTask())
	}
	return isSet
}

// sizeOutputs gives one size to every output, or one to each named entry. A size under files wins.
func (td *taskDecoder) sizeOutputs(node document.Node) {
	apply := func(size document.Node, names []string) {
		bytes, _ := td.fill.quantity(size, units.ParseBytes)
		for _, name := range names {
			f := td.file(name)
			if f.Size == nil {
				f.Size = &bytes
			}
		}
	}
	outputs := td.step.body.Get("outputs")
	if !outputs.Exists() {
		node.Failf("the task has no outputs; name them, or remove this key")
		return
	}
	if node.Kind() != document.Map || node.BarePlaceholder() {
		apply(node, td.fill.outputs.names)
		return
	}
	for name, size := range node.Entries("") {
		if outputs.Get(name.Raw()).Exists() {
			apply(size, td.fill.outputs.pick(name.Raw()))
		} else {
			name.Failf("outputs has no entry of this name; %s", spelling.Suggest(name.Raw(), groupNames(outputs)))
		}
	}
}

// sameSiteAs returns the id of the task that same_site_as names. The name of a step with an each stands
// for its task that has the same values as this one. Values are paired by name if this step has all of
// the other's names, and otherwise by position.
func (td *taskDecoder) sameSiteAs(node document.Node) string {
	name := td.fill.text(node, "the name of a task or step", fromEach)
	if !td.hasEach {
		return name
	}
	other := td.findStep(name)
	if other == nil || !other.hasEach {
		return name
	}
	each := other.body.Get("each")
	own := td.fill.currentValues()
	var byName []string
	for key := range each.Pairs() {
		if i := slices.IndexFunc(td.fill.axes, func(a axis) bool { return a.name == key.Raw() }); i >= 0 {
			byName = append(byName, own[i])
		}
	}
	switch each.Len() {
	case len(byName):
		return taskID(name, byName)
	case len(own):
		return taskID(name, own)
	}
	node.Failf("the step %q has many tasks, and this one has no matching each to pair by; "+
		"name one, as in \"%s[value]\"", name, name)
	return ""
}

// checkPaths refuses file names that could not be placed in, or fetched from, a task's private folder.
func (td *taskDecoder) checkPaths(t *workflow.Task) {
	body := td.step.body
	for _, name := range t.Outputs {
		switch outputs := body.Get("outputs"); {
		case td.w.Remote.Has(name):
			if err := td.names.CheckOutput(name); err != nil {
				outputs.Failf("%v", err)
			}
		case name == "." || !workflow.Inside(name):
			outputs.Failf("%q is not inside the workflow's folder; "+
				"give a relative name with no .. in it%s", name, td.fill.inTask())
		case isReserved(name):
			outputs.Failf("%q lies in %s, which holds the state of runs; choose another folder",
				name, workflow.ReservedFolder)
		case td.w.DevicePath(name) == td.ownFile:
			outputs.Failf("%q is this workflow file, and a run would replace it; choose another name", name)
		case td.w.Remote.UnknownSite(name) != "":
			// Only a site's name counts, but a slip in one must not send a large output to the device.
			outputs.Warnf("%q is written on the device: %s", name, td.w.Remote.UnknownSite(name))
		}
	}
	check := func(key string, names []string) {
		for _, name := range names {
			if name == "." || name == "/" || name == ".." || strings.HasSuffix(name, "/..") {
				body.Get(key).Failf("%q holds the workflow's own folder; "+
					"name the files or folders within it that the task needs", name)
			} else if isReserved(name) {
				body.Get(key).Failf("%q lies in %s, which holds the state of runs; move the file",
					name, workflow.ReservedFolder)
			}
		}
	}
	check("inputs", t.Inputs)
	check("tools", t.Command.Tools)
}
