package timeline_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// records visits plans of random problems.
func records(t *testing.T, maxTasks int, visit func(seed uint64, r *timeline.Record)) {
	for seed := range uint64(200) {
		p := random.Compiled(t, seed, maxTasks)
		e, s := model.NewEvaluator(p), random.Solution(p, seed)
		if e.Evaluate(s).Stranded == 0 {
			visit(seed, timeline.NewRecord(p.Graph, p.Platform, e.Plan(s)))
		}
	}
}

func TestThePartsSumToEachFigure(t *testing.T) {
	records(t, 30, func(seed uint64, r *timeline.Record) {
		line := r.Planned
		for _, c := range []struct {
			parts []timeline.Part
			whole float64
		}{{line.Spending.Time, line.Time}, {line.Spending.Energy, line.Energy}, {line.Spending.Cost, line.Cost}} {
			sum := 0.0
			for _, part := range c.parts {
				sum += part.Value
			}
			if math.Abs(sum-c.whole) > 1e-4*c.whole+1e-9 {
				t.Errorf("seed %d: %v sum to %g, want %g", seed, c.parts, sum, c.whole)
			}
		}
		cost := 0.0
		for _, site := range line.Sites {
			cost += site.Cost
			for _, supply := range site.Supplies {
				if supply.Held > supply.Amount*site.On.Length()*(1+1e-6) {
					t.Errorf("seed %d: %s is on for %+v, and has %+v", seed, site.Name, site.On, supply)
				}
			}
		}
		if math.Abs(cost-line.Cost) > 1e-4*line.Cost+1e-9 {
			t.Errorf("seed %d: the sites cost %g, want %g", seed, cost, line.Cost)
		}
	})
}

func TestNoTwoTasksShareALaneAtOnce(t *testing.T) {
	records(t, 30, func(seed uint64, r *timeline.Record) {
		free := map[[2]int]float64{}
		for _, task := range r.Planned.Tasks {
			lane := [2]int{task.Site, task.Lane}
			if task.Start < free[lane]-1e-5 || task.Lane >= r.Planned.Sites[task.Site].Lanes {
				t.Errorf("seed %d: %+v is in a lane that is busy until %g, or not counted", seed, task, free[lane])
			}
			free[lane] = task.Finish
		}
	})
}

func TestAFoldedGraphCountsEveryTask(t *testing.T) {
	folded := 0
	records(t, 250, func(seed uint64, r *timeline.Record) {
		count := 0
		for _, node := range r.Planned.Graph.Nodes {
			for _, n := range node.Tasks {
				count += n
			}
		}
		if r.Planned.Graph.FoldedBy != "" {
			folded++
		}
		if count != len(r.Planned.Tasks) {
			t.Errorf("seed %d: the graph has %d of %d tasks", seed, count, len(r.Planned.Tasks))
		}
	})
	if folded == 0 {
		t.Error("no graph was folded")
	}
}

func TestARecordReadsBackAndACutOneIsRefused(t *testing.T) {
	records(t, 8, func(seed uint64, r *timeline.Record) {
		var saved bytes.Buffer
		if err := r.Write(&saved); err != nil {
			t.Fatal(err)
		}
		if _, err := timeline.ReadRecord(bytes.NewReader(saved.Bytes()[:saved.Len()/2])); err == nil {
			t.Errorf("seed %d: half a record was read", seed)
		}
		back, err := timeline.ReadRecord(&saved)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if !reflect.DeepEqual(back.Planned.Tasks, r.Planned.Tasks) || back.Planned.Figures != r.Planned.Figures {
			t.Errorf("seed %d: the record came back changed", seed)
		}
	})
}

// relay has a task on the device whose file goes to a VM, and a short one beside it.
func relay(t *testing.T, aside string) *timeline.Timeline {
	w := &workflow.Workflow{Tasks: []workflow.Task{
		{ID: "make", Outputs: []string{"f"}}, {ID: aside}, {ID: "use", Inputs: []string{"f"}},
	}}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p := &platform.Platform{Sites: []platform.Site{
		platform.NewSite("laptop", platform.Device), platform.NewSite("vm", platform.VM),
	}}
	return timeline.OfPlan(g, p, &schedule.Plan{
		Figures: schedule.Figures{Time: 9},
		Tasks: []schedule.Placement{
			{ID: "make", Site: "laptop", Cores: 1, Finish: 2},
			{ID: aside, Site: "vm", Cores: 1, Start: 1, Finish: 3},
			{ID: "use", Site: "vm", Cores: 1, Start: 5, Finish: 9},
		},
		Transfers: []schedule.Transfer{{File: "f", From: "laptop", To: "vm", Start: 2, Finish: 5}},
	})
}

func TestTheCriticalPathFollowsWhatWasWaitedFor(t *testing.T) {
	line := relay(t, "aside")
	if !line.Tasks[0].Critical || line.Tasks[1].Critical || !line.Tasks[2].Critical || !line.Hops[0].Critical {
		t.Errorf("the path is not make, its file and use: %+v %+v", line.Tasks, line.Hops)
	}
	want := []timeline.Part{
		{Name: "tasks on laptop", Value: 2},
		{Name: "tasks on vm", Site: 1, Value: 4},
		{Name: "transfers", Site: timeline.NoSite, Value: 3},
	}
	if !reflect.DeepEqual(line.Spending.Time, want) {
		t.Errorf("the time went to %v, want %v", line.Spending.Time, want)
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{"=1+1": "'=1+1", "@a": "'@a", "a;-2": "a;'-2", "a-b,\"c\"": "a-b,\"c\""} {
		var out strings.Builder
		if err := relay(t, name).WriteCSV(&out); err != nil {
			t.Fatal(err)
		}
		if rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll(); err != nil || rows[2][0] != want {
			t.Errorf("%q was written as %q (%v), want %q", name, rows, err, want)
		}
	}
}

func TestAChromeTraceHasASliceForEachTaskAndHop(t *testing.T) {
	type event struct {
		Ph, Name string
		Pid      int
		Ts, Dur  float64
	}
	var out bytes.Buffer
	var trace struct{ TraceEvents []event }
	if err := relay(t, `a "b"`).WriteChrome(&out); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &trace); err != nil {
		t.Fatal(err)
	}
	want := []event{
		{"X", "make", 1, 0, 2e6}, {"X", `a "b"`, 2, 1e6, 2e6}, {"X", "use", 2, 5e6, 4e6}, {"X", "f", 2, 2e6, 3e6},
	}
	if got := trace.TraceEvents[len(trace.TraceEvents)-len(want):]; !reflect.DeepEqual(got, want) {
		t.Errorf("the slices are %v, want %v", got, want)
	}
}

func TestRentIsSharedByTheTimeThatEachPoolIsOn(t *testing.T) {
	g, err := (&workflow.Workflow{Tasks: []workflow.Task{{ID: "a"}, {ID: "b"}, {ID: "c"}}}).Graph()
	if err != nil {
		t.Fatal(err)
	}
	always := platform.NewSite("always", platform.VM)
	always.Price.PerHour = 3600
	pool := platform.NewSite("pool", platform.VM)
	pool.Price = platform.Price{PerHour: 3600, Minimum: 20}
	pool.Start = "up"
	pool.Boot = 5
	p := &platform.Platform{Sites: append(pool.Members(250), always)}
	got := timeline.OfPlan(g, p, &schedule.Plan{
		Figures: schedule.Figures{Time: 100, Cost: 155},
		Tasks: []schedule.Placement{
			{ID: "a", Site: "always", Cores: 1, Start: 50, Finish: 100},
			{ID: "b", Site: "pool-2", Cores: 1, Start: 70, Finish: 100},
			{ID: "c", Site: "pool-9", Cores: 1, Start: 99, Finish: 100},
		},
	}).Spending.Cost
	want := []timeline.Part{{Name: "renting pool", Value: 35 + 20}, {Name: "renting always", Site: 250, Value: 100}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
