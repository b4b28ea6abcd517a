package gnn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// bagOf has like tasks of 10 s.
func bagOf(tasks int) *workflow.Workflow {
	w := &workflow.Workflow{}
	for i := range tasks {
		w.Tasks = append(w.Tasks, workflow.Task{ID: fmt.Sprint("t", i), Runtime: new(10.0)})
	}
	return w
}

// addReader adds a task of 1 s that reads a file of so many bytes from another.
func addReader(w *workflow.Workflow, producer int, bytes float64) {
	file := fmt.Sprint("f", producer)
	w.Files = append(w.Files, workflow.File{Name: file, Size: &bytes})
	w.Tasks[producer].Outputs = []string{file}
	w.Tasks = append(w.Tasks, workflow.Task{ID: "reads-" + file, Runtime: new(1.0), Inputs: []string{file}})
}

func machine(name string, kind platform.Kind, cores float64) platform.Site {
	s := platform.NewSite(name, kind)
	s.Cores = cores
	s.Up = 1e6
	s.Down = 1e6
	return s
}

func featuresOn(t *testing.T, v Variant, w *workflow.Workflow, sites ...platform.Site) *Features {
	t.Helper()
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, &platform.Platform{Sites: sites}, schedule.Goal{Weights: schedule.Figures{Time: 1}})
	if err != nil {
		t.Fatal(err)
	}
	f, err := NewFeatures(p, v)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// sitesBy gives each task's site under a model of the paper's variant that has only these coefficients.
func sitesBy(f *Features, coefficients [structureTerms]float32) (sites []int32) {
	m := &Model{Paper, make([]float32, designOf(Paper).Size)}
	copy(m.Weights[len(m.Weights)-structureTerms:], coefficients[:]) // the last layer's biases
	p := NewPolicy(m)
	p.Encode(f)
	for _, option := range p.Decode(model.NewEvaluator(f.Problem), nil, nil).Choice {
		sites = append(sites, f.Options[option].Site)
	}
	return sites
}

func TestStructureSpreadsLikeTasksAndKeepsReadersWithTheirInputs(t *testing.T) {
	w := bagOf(4)
	for i := range w.Tasks {
		w.Tasks[i].Runtime = new(float64(40 - 10*i)) // so that they are placed in their order
	}
	addReader(w, 0, 0)
	addReader(w, 3, 0)
	f := featuresOn(t, Paper, w, machine("desk", platform.Device, 2), machine("vm", platform.VM, 2))
	for _, c := range []struct {
		name         string
		coefficients [structureTerms]float32
		want         []int32
	}{
		{"no terms", [...]float32{0, 0, 0}, []int32{0, 0, 0, 0, 0, 0}},
		{"load", [...]float32{-1, 0, 0}, []int32{0, 1, 0, 1, 0, 1}},
		{"no room", [...]float32{0, -1, 0}, []int32{0, 0, 1, 1, 0, 0}},
		{"no room, and the input", [...]float32{0, -1, 1}, []int32{0, 0, 1, 1, 0, 1}},
	} {
		if got := sitesBy(f, c.coefficients); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

// placing takes the first tasks to the given sites, and lists the options of the next.
func placing(f *Features, sites ...int32) (*progress, *Tape) {
	v, e, tape := newProgress(f), model.NewEvaluator(f.Problem), &Tape{}
	for i, site := range sites {
		task := f.order[i]
		option := f.OptionAt(task, site)
		e.Place(task, option, model.Balanced)
		v.record(task, option, e.Finish[task])
	}
	next := f.order[len(sites)]
	NewPolicy(&Model{Variant: General}).mask(e, v, tape, next)
	v.lookAhead(e, next, tape.options, tape.trials)
	return v, tape
}

func TestTheOutlookCountsWholeRounds(t *testing.T) {
	sites := []platform.Site{machine("desk", platform.Device, 4), machine("vm", platform.VM, 4)}
	for _, c := range []struct{ tasks, alone, together float64 }{{4, 10, 10}, {8, 20, 10}, {9, 30, 20}} {
		v, _ := placing(featuresOn(t, General, bagOf(int(c.tasks)), sites...), 0)
		alone, together := v.outlook.prospects[0].end, v.outlook.prospects[1].end
		if math.Abs(alone-c.alone) > 1 || math.Abs(together-c.together) > 1 {
			t.Errorf("%g tasks end at %g on the device, and at %g with the VM too", c.tasks, alone, together)
		}
	}
}

func TestAPoolOffersOneUnusedMachine(t *testing.T) {
	vm := machine("vm", platform.VM, 1)
	f := featuresOn(t, General, bagOf(6), append(vm.Members(5), machine("desk", platform.Device, 1))...)
	_, tape := placing(f, 0, 1)
	var sites []int32
	for _, option := range tape.options {
		sites = append(sites, f.Options[option].Site)
	}
	if !slices.Equal(sites, []int32{0, 1, 2, 5}) {
		t.Errorf("the sites on offer are %v", sites)
	}
}

func TestTheBacklogOfAResourceFallsAsTasksArePlaced(t *testing.T) {
	w := bagOf(7)
	for i := range 6 {
		w.Tasks[i].Resources = []workflow.Resource{{Name: platform.GPU, Amount: 1}}
	}
	vm := machine("vm", platform.VM, 8)
	vm.Resources = []platform.Supply{{Name: platform.GPU, Amount: 2}}
	v, _ := placing(featuresOn(t, General, w, machine("desk", platform.Device, 4), vm), 1, 1)
	for _, c := range []struct {
		task, site   int32
		held, wanted float64
	}{{2, 1, 20, 20}, {6, 1, 0, 20}, {6, 0, 0, 0}} {
		held, wanted := v.pressure(c.task, c.site)
		if math.Abs(held-c.held)+math.Abs(wanted-c.wanted) > 1e-6 {
			t.Errorf("%+v: got %g and %g", c, held, wanted)
		}
	}
}

func TestARemainderCountsTheWayToAPinnedReader(t *testing.T) {
	w := bagOf(1)
	addReader(w, 0, 5e6)
	w.Tasks[1].Where = []string{"desk"}
	f := featuresOn(t, General, w, machine("desk", platform.Device, 1), machine("vm", platform.VM, 1))
	after := f.remainders[:2] // the first task's options
	if math.Abs(after[0].seconds-1)+math.Abs(after[1].seconds-6) > 1e-9 {
		t.Errorf("the remainders are %+v", after)
	}
}

func TestADrawKeepsTheOptionsThatItIsGiven(t *testing.T) {
	f := featuresOn(t, General, bagOf(9), machine("desk", platform.Device, 1), machine("vm", platform.VM, 1))
	rng := rand.New(rand.NewPCG(1, 2))
	p, tape := NewPolicy(NewModel(General, rng)), &Tape{}
	p.Encode(f)
	var given []int32
	for _, task := range f.order[:6] {
		given = append(given, f.OptionAt(task, 1))
	}
	s := p.DecodeAfter(given, model.NewEvaluator(f.Problem), rng, tape)
	for i, option := range given {
		if s.Choice[f.order[i]] != option {
			t.Errorf("task %d has left its option", i)
		}
	}
	if tape.Decisions() != 3 {
		t.Errorf("the tape has %d decisions", tape.Decisions())
	}
}

func TestSitesThatRunNothingAddNoRemainders(t *testing.T) {
	w := bagOf(50)
	for i := range 50 {
		addReader(w, i, 1e6)
	}
	for i := range w.Tasks {
		w.Tasks[i].Where = []string{"desk"}
	}
	vm := machine("vm", platform.VM, 1)
	f := featuresOn(t, General, w, append(vm.Members(40), machine("desk", platform.Device, 1))...)
	if len(f.remainders) != f.Tasks() {
		t.Errorf("%d tasks with one option each have %d remainders", f.Tasks(), len(f.remainders))
	}
}
