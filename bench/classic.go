package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format/joblist"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// makespan plans for time alone and adds the plan to a tally whose best known length is given.
func (b *bench) makespan(t *tally, w *workflow.Workflow, p *platform.Platform, limit time.Duration, name string, known float64, show bool) error {
	project, err := tierwise.NewProject(w, p)
	if err != nil {
		return err
	}
	plan, err := b.plan(project, schedule.Figures{Time: 1}, limit)
	if err != nil {
		return err
	}
	if ratio, gap := t.add(plan, known/plan.Reference.Time); show || ratio > 1+1e-9 {
		fmt.Printf("| %s | %.4f | %.4f | %s | %s | %.2f s |\n", name, plan.Time, known, percent(ratio), percent(gap), plan.SolveSeconds)
	}
	return nil
}

const makespanHeader = "| case | length | best known | against it | gap to bound | solve |\n|---|---|---|---|---|---|"

// matched counts the cases that are no worse than the best known, to within its rounding.
func (t *tally) matched(rounding float64) (count int) {
	for _, ratio := range t.ratios {
		if ratio <= 1+rounding {
			count++
		}
	}
	return count
}

// hcsp runs bags of independent tasks on unrelated machines.
func (b *bench) hcsp() error {
	rows, err := b.rows("hcsp/bounds.csv")
	if err != nil {
		return err
	}
	fmt.Println(makespanHeader)
	sizes := []string{"512x16", "1024x32", "2048x64"}
	tallies := make([]tally, len(sizes))
	for i, size := range sizes {
		for _, r := range rows {
			name := r.text("instance")
			if !strings.HasPrefix(name, size) || !b.wants(name) {
				continue
			}
			project, err := tierwise.Load(b.find("hcsp", name), tierwise.LoadOptions{})
			if err == nil {
				err = b.makespan(&tallies[i], project.Graph.Workflow, project.Platform, 2*time.Second, name, r.number("best_recomputed_from_sol"), true)
			}
			if err != nil {
				return err
			}
		}
	}
	for i, size := range sizes {
		tallies[i].print(size)
	}
	return nil
}

func pass(w *workflow.Workflow, from, to int32, bytes float64) {
	joblist.Pass(w, int(from), int(to), fmt.Sprint(from, ">", to), bytes)
}

type sinnenGraph struct {
	Name       string
	Processors int
	Optimal    float64
	Tasks      []struct {
		ID     string
		Weight float64
	}
	Edges []struct {
		From, To string
		Weight   float64
	}
}

func (g *sinnenGraph) workflow() *workflow.Workflow {
	w := &workflow.Workflow{}
	index := map[string]int32{}
	for i, task := range g.Tasks {
		w.Tasks = append(w.Tasks, workflow.Task{ID: task.ID, Runtime: &task.Weight})
		index[task.ID] = int32(i)
	}
	for _, e := range g.Edges {
		pass(w, index[e.From], index[e.To], e.Weight)
	}
	return w
}

// sinnen runs small task graphs whose optimal lengths are known, and lists the misses.
func (b *bench) sinnen() error {
	var t tally
	fmt.Println(makespanHeader)
	err := b.read("sinnen/graphs.jsonl", func(r io.Reader) error {
		for graphs := json.NewDecoder(r); graphs.More(); {
			var g sinnenGraph
			err := graphs.Decode(&g)
			if err == nil && b.wants(g.Name) {
				err = b.makespan(&t, g.workflow(), platform.Identical(g.Processors), 200*time.Millisecond, g.Name, g.Optimal, b.verbose)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	t.print("sinnen")
	fmt.Printf("At the optimum: %d of %d (%.1f%%).\n", t.matched(1e-9), len(t.ratios), 100*float64(t.matched(1e-9))/float64(len(t.ratios)))
	return err
}

// edgeModel restates a trace as classic schedulers see it: one-core tasks with no memory, and one
// file on each edge that holds all that the parent passes to that child.
func edgeModel(g *workflow.Graph) *workflow.Workflow {
	w := &workflow.Workflow{}
	for _, t := range g.Workflow.Tasks {
		w.Tasks = append(w.Tasks, workflow.Task{ID: t.ID, Kind: t.Kind, Runtime: t.Runtime})
	}
	for task := range int32(len(w.Tasks)) {
		passed := map[int32]float64{}
		for _, file := range g.Inputs(task) {
			passed[g.Files[file].Producer] += g.Files[file].Size
		}
		for _, parent := range g.Parents(task) {
			pass(w, parent, task, passed[parent])
		}
	}
	return w
}

// saga sets plans against the best of the SAGA library's algorithms.
func (b *bench) saga() error {
	rows, err := b.rows("hybrid/saga.csv")
	if err != nil {
		return err
	}
	var t tally
	fmt.Println(makespanHeader)
	for _, r := range rows {
		name := shortName(r.text("instance"))
		if !b.wants(name) {
			continue
		}
		project, err := b.load(r.text("instance"), "classic")
		if err == nil {
			// The file gives four decimals; the true length is at most this.
			err = b.makespan(&t, edgeModel(project.Graph), project.Platform, time.Second, name, r.number("best_makespan")+5e-5, true)
		}
		if err != nil {
			return err
		}
	}
	t.print("saga")
	fmt.Printf("No worse than its best: %d of %d.\n", t.matched(0), len(t.ratios))
	return nil
}
