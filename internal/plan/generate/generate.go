// Package generate makes workflows of well-known shapes, for study. They have no commands.
package generate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// MaxTasks bounds the size of a workflow.
const MaxTasks = 5_000_000

// maxMean keeps the sums of runtimes and sizes finite.
const maxMean = 1e15

// Options say what to make. Runtimes and sizes are drawn around their means.
type Options struct {
	Tasks int
	Seed  uint64
	// Runtime is the mean seconds of a task, and Size the mean bytes of a file.
	Runtime, Size float64
	// Width is the tasks in a layer or a fork; 0 means a default that suits the shape.
	Width int
}

var shapes = []struct {
	name  string
	least int
	// hasWidth says that Options.Width applies.
	hasWidth bool
	build    func(*maker)
}{
	{"montage", smallestMontage, false, (*maker).montage},
	{"fork-join", 3, true, (*maker).forkJoin},
	{"layered", 1, true, (*maker).layered},
	{"bag", 1, false, (*maker).bag},
	{"staged", 1, false, (*maker).staged},
}

// Shapes lists the names that Workflow takes.
func Shapes() (names []string) {
	for _, s := range shapes {
		names = append(names, s.name)
	}
	return names
}

// Workflow makes a workflow with exactly the number of tasks asked for. Equal options give an equal one.
func Workflow(shape string, opts Options) (*workflow.Workflow, error) {
	i := slices.Index(Shapes(), strings.ToLower(shape))
	switch {
	case i < 0:
		return nil, fmt.Errorf("there is no shape %q; choose from %s", shape, strings.Join(Shapes(), ", "))
	case opts.Tasks < shapes[i].least || opts.Tasks > MaxTasks:
		return nil, fmt.Errorf("a %s workflow has from %d to %d tasks, not %d", shapes[i].name, shapes[i].least, MaxTasks, opts.Tasks)
	case opts.Width < 0:
		return nil, fmt.Errorf("the width cannot be %d", opts.Width)
	case opts.Width > 0 && !shapes[i].hasWidth:
		return nil, fmt.Errorf("a %s workflow has no width to set; leave it out", shapes[i].name)
	case max(opts.Runtime, opts.Size) > maxMean:
		return nil, fmt.Errorf("the runtime and the size can be at most %g seconds or bytes; check their units", maxMean)
	}
	m := &maker{Options: opts, dice: rand.New(rand.NewPCG(opts.Seed, 0)), w: &workflow.Workflow{Tasks: make([]workflow.Task, 0, opts.Tasks)}}
	m.ticks = 1000
	for m.ticks*opts.Runtime < 1000 && m.ticks < 1e15 {
		m.ticks *= 10
	}
	shapes[i].build(m)
	return m.w, nil
}

type maker struct {
	Options
	dice *rand.Rand
	w    *workflow.Workflow
	// ticks is the parts of a second that runtimes are rounded to.
	ticks float64
}

// around draws from a log-normal distribution with the given mean.
func (m *maker) around(mean, spread float64) float64 {
	return mean * math.Exp(spread*m.dice.NormFloat64()-spread*spread/2)
}

func (m *maker) file(name string, bytes float64) string {
	m.w.Files = append(m.w.Files, workflow.File{Name: name, Size: new(math.Round(bytes))})
	return name
}

// task adds a task, and returns the name of its one output.
func (m *maker) task(kind string, seconds, bytes float64, inputs ...string) string {
	id := "t" + strconv.Itoa(len(m.w.Tasks))
	output := m.file(id+".out", bytes)
	m.w.Tasks = append(m.w.Tasks, workflow.Task{
		ID: id, Kind: kind, Runtime: new(math.Round(seconds*m.ticks) / m.ticks),
		Memory: float64(128+m.dice.IntN(385)) * 1e6, Inputs: inputs, Outputs: []string{output},
	})
	return output
}

func (m *maker) plain(kind string, inputs ...string) string {
	return m.task(kind, m.around(m.Runtime, 0.6), m.around(m.Size, 0.6), inputs...)
}

func (m *maker) input() string {
	return m.file("in"+strconv.Itoa(len(m.w.Tasks)), m.around(m.Size, 0.6))
}

// bag's tasks have no files at all when Size is 0.
func (m *maker) bag() {
	for i := range m.Tasks {
		m.plain("work", m.input())
		if m.Size == 0 {
			m.w.Tasks[i].Inputs = nil
			m.w.Tasks[i].Outputs = nil
			m.w.Files = m.w.Files[:0]
		}
	}
}

// forkJoin is one fork by default, and otherwise a row of forks, each joined before the next.
func (m *maker) forkJoin() {
	width := cmp.Or(m.Width, m.Tasks)
	last := m.plain("fork", m.input())
	for left := m.Tasks - 1; left > 0; left = m.Tasks - len(m.w.Tasks) {
		parts := []string{last}
		if left > 1 {
			parts = make([]string, min(width, left-1))
			for i := range parts {
				parts[i] = m.plain("work", last)
			}
		}
		last = m.plain("join", parts...)
	}
}

// layered is square by default. Each task reads from up to three of the layer before, and the
// last layer's outputs are the results.
func (m *maker) layered() {
	width := cmp.Or(m.Width, int(math.Ceil(math.Sqrt(float64(m.Tasks)))))
	var above []string
	for number := 0; len(m.w.Tasks) < m.Tasks; number++ {
		layer := make([]string, min(width, m.Tasks-len(m.w.Tasks)))
		kind := "layer" + strconv.Itoa(number)
		for i := range layer {
			var inputs []string
			if above == nil {
				inputs = []string{m.input()}
			} else {
				inputs = []string{above[i]}
				for range m.dice.IntN(3) {
					if other := above[m.dice.IntN(len(above))]; !slices.Contains(inputs, other) {
						inputs = append(inputs, other)
					}
				}
			}
			layer[i] = m.plain(kind, inputs...)
		}
		above = layer
	}
	m.w.Results = above
}
