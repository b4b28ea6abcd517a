package timeline

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Flow is the workflow's graph as a record keeps it, so that each result can be traced to its sources.
type Flow struct {
	// Tasks has parents before their children.
	Tasks []FlowTask `json:"tasks"`
	Files []FlowFile `json:"files"`
}

// FlowTask is a task with what it is given. Parents and Reads are indexes into its flow.
type FlowTask struct {
	ID      string           `json:"id"`
	Step    string           `json:"step"`
	Kind    string           `json:"kind"`
	Parents []int32          `json:"parents,omitempty"`
	Reads   []int32          `json:"reads,omitempty"`
	Params  []workflow.Param `json:"params,omitempty"`
	// Software is its container or conda environment.
	Software string `json:"software,omitempty"`
}

// FlowFile is a file with its origin.
type FlowFile struct {
	Name  string  `json:"name"`
	Bytes float64 `json:"bytes"`
	// Maker is the task that writes it, or workflow.None.
	Maker  int32 `json:"maker"`
	Result bool  `json:"result,omitempty"`
	// At names the sites on which a file with no maker lies, or the one on which a result is to end.
	At []string `json:"at,omitempty"`
}

func flowOf(g *workflow.Graph, p *platform.Platform) *Flow {
	f := &Flow{Tasks: make([]FlowTask, len(g.Order)), Files: make([]FlowFile, len(g.Files))}
	position := make([]int32, len(g.Order))
	for i, task := range g.Order {
		position[task] = int32(i)
		f.Tasks[i] = flowTask(&g.Workflow.Tasks[task])
		f.Tasks[i].Reads = g.Inputs(task)
		for _, parent := range g.Parents(task) {
			f.Tasks[i].Parents = append(f.Tasks[i].Parents, position[parent])
		}
	}
	var onDevice []string
	if device := p.Only(platform.Device); device != nil {
		onDevice = []string{device.Name}
	}
	for i := range g.Files {
		node := &g.Files[i]
		f.Files[i] = FlowFile{Name: node.Name, Bytes: node.Size, Maker: workflow.None, Result: node.Result}
		f.Files[i].At = placesOf(node, onDevice)
		if node.Producer != workflow.None {
			f.Files[i].Maker = position[node.Producer]
		}
	}
	return f
}

func flowTask(t *workflow.Task) FlowTask {
	task := FlowTask{ID: t.ID, Step: t.StepName(), Kind: t.KindName()}
	if c := t.Command; c != nil {
		task.Params = c.Params
		task.Software = c.Container
		if c.Conda != nil {
			task.Software = "conda: " + cmp.Or(c.Conda.Name, c.Conda.File)
		}
	}
	return task
}

// placesOf is as FlowFile.At.
func placesOf(node *workflow.Node, onDevice []string) []string {
	isMade := node.Producer != workflow.None
	switch {
	case isMade && !node.Result:
		return nil
	case isMade && node.Deliver != "":
		return []string{node.Deliver}
	case node.At != nil:
		return node.At
	}
	return onDevice
}

// isSound reports whether every index leads somewhere, and no parent follows its child. A nil flow is.
func (f *Flow) isSound() bool {
	if f == nil {
		return true
	}
	outside := func(length int) func(int32) bool {
		return func(index int32) bool { return index < 0 || int(index) >= length }
	}
	for i, t := range f.Tasks {
		if slices.ContainsFunc(t.Parents, outside(i)) || slices.ContainsFunc(t.Reads, outside(len(f.Files))) {
			return false
		}
	}
	return !slices.ContainsFunc(f.Files, func(file FlowFile) bool {
		return file.Maker != workflow.None && outside(len(f.Tasks))(file.Maker)
	})
}

// Param is a parameter of the workflow. It is Given if its value came from outside the workflow's file.
type Param struct {
	workflow.Param
	Given bool `json:"given,omitempty"`
}

// paramsOf lists, by name, those that were given or that went into a task.
func paramsOf(w *workflow.Workflow) (params []Param) {
	isListed := map[string]bool{}
	add := func(some []workflow.Param, given bool) {
		for _, param := range some {
			if !isListed[param.Name] {
				isListed[param.Name] = true
				params = append(params, Param{param, given})
			}
		}
	}
	add(w.Overrides.Params, true)
	for i := range w.Tasks {
		if command := w.Tasks[i].Command; command != nil {
			add(command.Params, false)
		}
	}
	slices.SortFunc(params, func(a, b Param) int { return cmp.Compare(a.Name, b.Name) })
	return params
}
