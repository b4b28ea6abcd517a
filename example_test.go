package tierwise_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// renders builds four tasks of a minute, a laptop, and a VM that is three times as fast.
func renders() *tierwise.Project {
	w := &workflow.Workflow{}
	for frame := range 4 {
		w.Tasks = append(w.Tasks, workflow.Task{ID: fmt.Sprint("frame-", frame), Runtime: new(60.0)})
	}
	server := platform.NewSite("server", platform.VM)
	server.Speed, server.Price.PerHour = 3, 3.60
	project, err := tierwise.NewProject(w, &platform.Platform{Sites: []platform.Site{platform.NewSite("laptop", platform.Device), server}})
	if err != nil {
		log.Fatal(err)
	}
	return project
}

// A deadline alone asks for the cheapest plan that meets it.
func ExampleProject_Plan() {
	goal := schedule.Goal{Limits: schedule.Limits{Deadline: new(130.0)}}
	plan, err := renders().Plan(context.Background(), tierwise.PlanOptions{Goal: goal})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f s for $%.2f\n", plan.Time, plan.Cost)
	// Output: 120 s for $0.04
}

// This solver climbs downhill, one task at a time, and is then set beside one that is built in.
func ExampleSolver() {
	climb := func(_ context.Context, p *tierwise.Problem) (tierwise.Assignment, error) {
		a := tierwise.Assignment{Choice: make([]int, len(p.Graph.Order))}
		best, err := p.Evaluate(a)
		for _, task := range p.Graph.Order {
			kept := 0
			for a.Choice[task] = range p.Options(task) {
				if score, invalid := p.Evaluate(a); invalid == nil && score.Objective < best.Objective {
					best, kept = score, a.Choice[task]
				}
			}
			a.Choice[task] = kept
		}
		return a, err
	}
	opts := tierwise.CompareOptions{Solvers: []string{"climb", "local"}}
	opts.Goal.Weights.Time, opts.Own = 1, map[string]tierwise.Solver{"climb": climb}
	comparison, err := renders().Compare(context.Background(), opts)
	if err != nil {
		log.Fatal(err)
	}
	for _, standing := range comparison.Solvers {
		fmt.Printf("%s: %.0f s\n", standing.Solver, standing.Time)
	}
	// Output:
	// climb: 60 s
	// local: 240 s
}

// A second run finds every task up to date.
func ExampleProject_Run() {
	dir, err := os.MkdirTemp("", "greeting")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	w := &workflow.Workflow{Dir: dir, Tasks: []workflow.Task{
		{ID: "greet", Outputs: []string{"quiet"}, Command: &workflow.Command{Script: "echo hello > quiet"}},
		{ID: "shout", Inputs: []string{"quiet"}, Outputs: []string{"loud"}, Command: &workflow.Command{Script: "tr a-z A-Z < quiet > loud"}},
	}}
	project, err := tierwise.NewProject(w, &platform.Platform{Sites: []platform.Site{platform.NewSite("laptop", platform.Device)}})
	for i := 0; i < 2 && err == nil; i++ {
		var run *schedule.Run
		if run, err = project.Run(context.Background(), tierwise.RunOptions{}); err == nil {
			fmt.Println(run.Status, run.Tasks[1].ID, run.Tasks[1].State)
		}
	}
	loud, _ := os.ReadFile(filepath.Join(dir, "loud"))
	fmt.Println(string(loud), err)
	// Output:
	// done shout done
	// done shout cached
	// HELLO
	//  <nil>
}
