package workflowfile

import (
	"regexp"
	"slices"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

// A step is one entry under tasks.
type step struct {
	name, body document.Node
	// Its tasks are count in number, from first.
	first, count  int32
	started, done bool
	hasEach, runs bool
	// listedBy names the listings that any of its tasks depend on. It is pending while one is unread.
	listedBy []string
	pending  bool
	// writes matches any name that one of its outputs could have. It is built when first needed.
	writes *regexp.Regexp
}

func (d *decoder) listSteps(tasks document.Node) {
	if tasks.Len() > maxTasks {
		tasks.Failf("%v", limit.ErrTasks)
		return
	}
	d.steps = make([]step, 0, tasks.Len())
	for name, body := range tasks.Entries("a map from names to tasks") {
		s := step{name: name, body: body, hasEach: body.Get("each").Exists(), runs: body.Get("run").Exists()}
		d.hasCommands = d.hasCommands || s.runs
		d.hasEach = d.hasEach || s.hasEach
		d.steps = append(d.steps, s)
	}
	d.w.Tasks = make([]workflow.Task, 0, len(d.steps))
}

// findStep returns the step of that name, or nil.
func (d *decoder) findStep(name string) *step {
	if d.stepIndex == nil {
		d.stepIndex = make(map[string]int32, len(d.steps))
		for i := range d.steps {
			d.stepIndex[d.steps[i].name.Raw()] = int32(i)
		}
	}
	if i, ok := d.stepIndex[name]; ok {
		return &d.steps[i]
	}
	return nil
}

func (d *decoder) tasksOf(s *step) []workflow.Task { return d.w.Tasks[s.first : s.first+s.count] }

// expand adds a step's tasks, after those of any step that it takes files from. It overwrites td, so that a flat
// file of a million steps needs only one.
func (d *decoder) expand(s *step, td *taskDecoder) {
	if s.started || d.size.exceeded {
		return
	}
	s.started = true
	defer func() { s.done = true }()
	name := s.name.Text("a task's name")
	if name == "" {
		return
	}
	isMap := s.body.Want(document.Map, "a task, with keys such as run, inputs and outputs")
	if !isMap {
		return
	}
	*td = d.newTaskDecoder(s)
	axes, count := td.decodeEach(s.body.Get("each"))
	td.fill.axes = axes
	if count == 0 {
		for key := range s.body.Pairs() {
			if !slices.Contains(taskKeys, key.Raw()) {
				key.Unknown(taskKeys)
			}
		}
		td.checkCondaAhead()
		return
	}
	td.checkStepSize(count)
	var params []workflow.Param
	for i := 0; i < count && !d.size.exceeded; i++ {
		td.fill.choose(i)
		task := td.decodeTask()
		task.ListedBy = td.listedBy
		for _, a := range td.fill.axes {
			task.ListedBy = union(task.ListedBy, a.listedBy[a.values[a.at]])
		}
		if i == 0 {
			// Only now have the steps that this one draws on added their tasks.
			s.first = int32(len(d.w.Tasks))
			d.w.Tasks = slices.Grow(d.w.Tasks, count)
			params = td.fill.paramsInRecipe()
		}
		if task.Command != nil {
			task.Command.Params = params
		}
		d.w.Tasks = append(d.w.Tasks, task)
		s.count++
	}
}

// outputsOf returns every output of the step that a {from: step} names. They are to be the values of
// the axis, or if that is nil, to be gathered as one task's inputs.
func (sd *stepDecoder) outputsOf(from document.Node, along *axis) []string {
	d := sd.decoder
	name := from.Text("a step's name")
	s := d.findStep(name)
	switch {
	case name == "":
		return nil
	case s == nil:
		from.Failf("there is no step %q; %s", name, spelling.Suggest(name, d.someStepNames()))
		return nil
	case s.started && !s.done:
		from.Failf("this closes a cycle: %s; remove one of these from entries", d.cycleThrough(s))
		return nil
	case !s.body.Get("outputs").Exists():
		from.Failf("the step %q has no outputs; give it some, or wait for it with after", name)
		return nil
	case len(d.chain) >= maxChain:
		from.Failf("more than %d steps each take from a later one; list steps before those that use them", maxChain)
		d.size.exceeded = true
	}
	d.expandFor(s)
	sd.step.listedBy = union(sd.step.listedBy, s.listedBy)
	sd.step.pending = sd.step.pending || s.pending
	var outputs []string
	for _, t := range d.tasksOf(s) {
		outputs = append(outputs, t.Outputs...)
		along.note(t.ListedBy, t.Outputs...)
	}
	if along == nil {
		sd.listedBy = union(sd.listedBy, s.listedBy)
	}
	return outputs
}

// expandFor expands a step for the sake of the one that is being expanded.
func (d *decoder) expandFor(s *step) {
	d.chain = append(d.chain, s.name.Raw())
	d.expand(s, new(taskDecoder))
	d.chain = d.chain[:len(d.chain)-1]
}

// cycleThrough names the steps that are being expanded, from s round to s.
func (d *decoder) cycleThrough(s *step) string {
	name := s.name.Raw()
	text := name
	for _, link := range d.chain[slices.Index(d.chain, name)+1:] {
		text += " takes from " + link + ", which"
	}
	return text + " takes from " + name
}

// someStepNames are candidates for a suggestion, few enough to search once for each fault.
func (d *decoder) someStepNames() []string {
	names := make([]string, min(len(d.steps), 200))
	for i := range names {
		names[i] = d.steps[i].name.Raw()
	}
	return names
}

// resolveAfter replaces the name of an expanded step in an after list with the ids of its tasks.
func (d *decoder) resolveAfter() {
	if !d.hasEach {
		return
	}
	isExpanded := func(name string) bool {
		s := d.findStep(name)
		return s != nil && s.hasEach
	}
	for i := range d.w.Tasks {
		t := &d.w.Tasks[i]
		if !slices.ContainsFunc(t.After, isExpanded) {
			continue
		}
		var ids []string
		for _, name := range t.After {
			if !isExpanded(name) {
				ids = append(ids, name)
				continue
			}
			parents := d.tasksOf(d.findStep(name))
			t.ListedBy = union(t.ListedBy, d.findStep(name).listedBy)
			d.size.add(d.findStep(t.StepName()).body.Get("after"), nameBytes*len(parents))
			if d.size.exceeded {
				return
			}
			for j := range parents {
				ids = append(ids, parents[j].ID)
			}
		}
		t.After = ids
	}
}
