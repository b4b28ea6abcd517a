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
	build    func(*generator)
}{
	{"montage", smallestMontage, false, (*generator).montage},
	{"fork-join", 3, true, (*generator).forkJoin},
	{"layered", 1, true, (*generator).layered},
	{"bag", 1, false, (*generator).bag},
	{"staged", 1, false, (*generator).staged},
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
		const format = "a %s workflow has from %d to %d tasks, not %d"
		return nil, fmt.Errorf(format, shapes[i].name, shapes[i].least, MaxTasks, opts.Tasks)
	case opts.Width < 0:
		return nil, fmt.Errorf("the width cannot be %d", opts.Width)
	case opts.Width > 0 && !shapes[i].hasWidth:
		return nil, fmt.Errorf("a %s workflow has no width to set; leave it out", shapes[i].name)
	case max(opts.Runtime, opts.Size) > maxMean:
		const format = "the runtime and the size can be at most %g seconds or bytes; check their units"
		return nil, fmt.Errorf(format, maxMean)
	}
	g := &generator{
		Options: opts,
		rng:     rand.New(rand.NewPCG(opts.Seed, 0)),
		w:       &workflow.Workflow{Tasks: make([]workflow.Task, 0, opts.Tasks)},
		ticks:   1000,
	}
	for g.ticks*opts.Runtime < 1000 && g.ticks < 1e15 {
		g.ticks *= 10
	}
	shapes[i].build(g)
	return g.w, nil
}

type generator struct {
	Options
	rng *rand.Rand
	w   *workflow.Workflow
	// ticks is the parts of a second that runtimes are rounded to.
	ticks float64
}

// around draws from a log-normal distribution with the given mean.
func (g *generator) around(mean, spread float64) float64 {
	return mean * math.Exp(spread*g.rng.NormFloat64()-spread*spread/2)
}

func (g *generator) file(name string, bytes float64) string {
	g.w.Files = append(g.w.Files, workflow.File{Name: name, Size: new(math.Round(bytes))})
	return name
}

// task adds a task, and returns the name of its one output.
func (g *generator) task(kind string, seconds, bytes float64, inputs ...string) string {
	id := "t" + strconv.Itoa(len(g.w.Tasks))
	output := g.file(id+".out", bytes)
	g.w.Tasks = append(g.w.Tasks, workflow.Task{
		ID: id, Kind: kind, Runtime: new(math.Round(seconds*g.ticks) / g.ticks),
		Memory: float64(128+g.rng.IntN(385)) * 1e6, Inputs: inputs, Outputs: []string{output},
	})
	return output
}

func (g *generator) plain(kind string, inputs ...string) string {
	return g.task(kind, g.around(g.Runtime, 0.6), g.around(g.Size, 0.6), inputs...)
}

func (g *generator) input() string {
	return g.file("in"+strconv.Itoa(len(g.w.Tasks)), g.around(g.Size, 0.6))
}

// bag's tasks have no files at all when Size is 0.
func (g *generator) bag() {
	for i := range g.Tasks {
		g.plain("work", g.input())
		if g.Size == 0 {
			g.w.Tasks[i].Inputs = nil
			g.w.Tasks[i].Outputs = nil
			g.w.Files = g.w.Files[:0]
		}
	}
}

// forkJoin is one fork by default, and otherwise a row of forks, each joined before the next.
func (g *generator) forkJoin() {
	width := cmp.Or(g.Width, g.Tasks)
	last := g.plain("fork", g.input())
	for left := g.Tasks - 1; left > 0; left = g.Tasks - len(g.w.Tasks) {
		parts := []string{last}
		if left > 1 {
			parts = make([]string, min(width, left-1))
			for i := range parts {
				parts[i] = g.plain("work", last)
			}
		}
		last = g.plain("join", parts...)
	}
}

// layered is square by default. Each task reads from up to three of the layer before, and the
// last layer's outputs are the results.
func (g *generator) layered() {
	width := cmp.Or(g.Width, int(math.Ceil(math.Sqrt(float64(g.Tasks)))))
	var above []string
	for number := 0; len(g.w.Tasks) < g.Tasks; number++ {
		layer := make([]string, min(width, g.Tasks-len(g.w.Tasks)))
		kind := "layer" + strconv.Itoa(number)
		for i := range layer {
			var inputs []string
			if above == nil {
				inputs = []string{g.input()}
			} else {
				inputs = []string{above[i]}
				for range g.rng.IntN(3) {
					other := above[g.rng.IntN(len(above))]
					if !slices.Contains(inputs, other) {
						inputs = append(inputs, other)
					}
				}
			}
			layer[i] = g.plain(kind, inputs...)
		}
		above = layer
	}
	g.w.Results = above
}
