package train

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func drawWorkflow(stage int, rng *rand.Rand) (*workflow.Workflow, error) {
	sizes := [stages][2]float64{{10, 30}, {15, 80}, {20, 250}}[stage]
	opts := generate.Options{
		Tasks:   int(between(rng, sizes[0], sizes[1])),
		Seed:    rng.Uint64(),
		Runtime: between(rng, 2, 200),
	}
	opts.Size = opts.Runtime * between(rng, 2e4, 5e6)
	shape := oneOf(rng,
		"staged", "staged", "staged", "staged", "staged", "montage", "montage", "layered", "fork-join", "bag")
	if shape == "staged" && rng.IntN(3) == 0 {
		return repeated(shape, opts, 2+rng.IntN(3), rng)
	}
	return generate.Workflow(shape, opts)
}

// repeated is one pipeline for each of several data sets, which share no file. The tasks are divided among them.
func repeated(shape string, opts generate.Options, copies int, rng *rand.Rand) (*workflow.Workflow, error) {
	opts.Tasks = (opts.Tasks + copies - 1) / copies
	one, err := generate.Workflow(shape, opts)
	if err != nil {
		return nil, err
	}
	all := &workflow.Workflow{}
	for i := range copies {
		prefix := fmt.Sprint("set", i, "-")
		for _, f := range one.Files {
			f.Name = prefix + f.Name
			all.Files = append(all.Files, f)
		}
		for _, t := range one.Tasks {
			t.ID = prefix + t.ID
			t.Runtime = new(*t.Runtime * between(rng, 0.9, 1.1))
			t.Inputs = prefixed(prefix, t.Inputs)
			t.Outputs = prefixed(prefix, t.Outputs)
			all.Tasks = append(all.Tasks, t)
		}
	}
	return all, nil
}

func prefixed(prefix string, names []string) (longer []string) {
	for _, name := range names {
		longer = append(longer, prefix+name)
	}
	return longer
}

// constrain now and then pins a few tasks to the device, pairs some, or gives some more cores.
func constrain(w *workflow.Workflow, on *platform.Platform, rng *rand.Rand) {
	pins := rng.IntN(5) == 0 && on.Sites[0].Works()
	pairs := rng.IntN(8) == 0
	cores := rng.IntN(8) == 0
	for i := range w.Tasks {
		if t := &w.Tasks[i]; pins && (rng.IntN(15) == 0 || i == len(w.Tasks)-1) {
			t.Where = []string{"device"}
		} else if pairs && i > 0 && rng.IntN(6) == 0 {
			t.SameSiteAs = w.Tasks[rng.IntN(i)].ID
		} else if cores && rng.IntN(3) == 0 {
			t.Cores = oneOf(rng, 2.0, 4)
		}
	}
}

// addResource lets a kind of task, or a share of all, need a licence of the platform or a GPU of some machines.
func addResource(w *workflow.Workflow, on *platform.Platform, rng *rand.Rand) {
	name := oneOf(rng, "licence", platform.GPU, platform.GPU)
	if name == platform.GPU {
		addGPUs(on, rng)
	} else {
		on.Resources = []platform.Supply{{Name: name, Amount: math.Round(between(rng, 1, 12))}}
	}
	kind := oneOf(rng, w.Tasks...).Kind
	share := oneOf(rng, 1, 1, between(rng, 0.1, 1))
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if rng.Float64() < share && t.Kind == kind {
			t.Resources = []workflow.Resource{{Name: name, Amount: 1}}
		}
	}
	// A pin, also one of a task's partner, could leave it no site that has the resource.
	for i := range w.Tasks {
		w.Tasks[i].Where = nil
	}
}
