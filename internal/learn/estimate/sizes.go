// Package estimate supplies what a workflow file leaves unsaid.
package estimate

import (
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// largestGuess keeps guesses finite where gathers and scatters multiply them layer after layer.
const largestGuess = 1e15

// Fill returns a shallow copy of the graph's workflow in which every file of a task with a
// command has a size. A file with no producer is measured on disk, or guessed to be empty if only
// remote sites hold it. The outputs of a task are guessed to be together as large as its inputs.
// When no task has a command, it returns the workflow itself.
//
// The error lists the tools that are missing, and the inputs that are missing and have no size.
func Fill(g *workflow.Graph, p *platform.Platform) (*workflow.Workflow, error) {
	w := g.Workflow
	if !slices.ContainsFunc(w.Tasks, func(t workflow.Task) bool { return t.Command != nil }) {
		return w, nil
	}
	sizes := make([]size, len(g.Files))
	for i, node := range g.Files {
		sizes[i] = size{bytes: node.Size, known: node.Sized}
	}
	disk := newFileCheck(g)
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if t.Command == nil {
			continue
		}
		for _, file := range g.Inputs(int32(i)) {
			node := &g.Files[file]
			if node.Producer != workflow.None || sizes[file].known {
				continue
			}
			if !onDevice(node, p) {
				sizes[file] = size{known: true, filled: true, guessed: true}
				continue
			}
			bytes, ok := disk.measure(t, node)
			if ok {
				sizes[file] = size{bytes: bytes, known: true, filled: true}
			}
		}
		disk.requireTools(t)
	}
	if err := disk.errs.Err(); err != nil {
		return nil, err
	}
	for _, task := range g.Order {
		if w.Tasks[task].Command != nil {
			guessOutputs(g, task, sizes)
		}
	}
	filled := *w
	filled.Files = describe(g, sizes)
	return &filled, nil
}

// Filled checks a workflow, and returns its graph with the sizes that Fill gives.
func Filled(w *workflow.Workflow, p *platform.Platform) (*workflow.Graph, error) {
	g, err := w.Graph()
	if err != nil {
		return nil, err
	}
	filled, err := Fill(g, p)
	if err != nil || filled == w {
		return g, err
	}
	return filled.Graph()
}

func onDevice(node *workflow.Node, p *platform.Platform) bool {
	if node.Home != "" {
		return false
	}
	device := p.Only(platform.Device)
	return len(node.At) == 0 || device != nil && slices.Contains(node.At, device.Name)
}

type size struct {
	bytes                  float64
	known, filled, guessed bool
}

// guessOutputs shares what the stated outputs leave of the inputs' bytes among the others.
func guessOutputs(g *workflow.Graph, task int32, sizes []size) {
	left, unknown := 0.0, 0.0
	for _, file := range g.Inputs(task) {
		left += sizes[file].bytes
	}
	for _, file := range g.Outputs(task) {
		left -= sizes[file].bytes
		if !sizes[file].known {
			unknown++
		}
	}
	for _, file := range g.Outputs(task) {
		if !sizes[file].known {
			sizes[file] = size{bytes: min(max(left, 0)/unknown, largestGuess), known: true, filled: true, guessed: true}
		}
	}
}

// describe adds the new sizes to a copy of the workflow's list of files.
func describe(g *workflow.Graph, sizes []size) []workflow.File {
	files := slices.Clone(g.Workflow.Files)
	listed := make([]bool, len(sizes))
	for i := range files {
		if file, used := g.File(files[i].Name); used && sizes[file].filled {
			files[i].Size = &sizes[file].bytes
			files[i].Guessed = sizes[file].guessed
			listed[file] = true
		}
	}
	for file := range sizes {
		if s := &sizes[file]; s.filled && !listed[file] {
			files = append(files, workflow.File{Name: g.Files[file].Name, Size: &s.bytes, Guessed: s.guessed})
		}
	}
	return files
}
