package timeline

import (
	"cmp"
	"slices"

	"github.com/tierwise/tierwise/schedule"
)

// Attempt is a row of a run that has left no timeline of its own.
type Attempt struct {
	schedule.Placement
	State string
	// Failure is set if the State is Failed.
	Failure Failure
}

// Overlay makes a partial actual timeline from the attempts of a run that has not ended in order.
func (r *Record) Overlay(attempts []Attempt) {
	t := &Timeline{Tasks: []Task{}, Hops: []Hop{}}
	for _, site := range r.Planned.Sites {
		t.Sites = append(t.Sites, Site{Name: site.Name, Pool: site.Pool, Kind: site.Kind})
	}
	planned := map[string]Task{}
	for _, task := range r.Planned.Tasks {
		planned[task.ID] = task
	}
	slices.SortStableFunc(attempts, func(a, b Attempt) int { return cmp.Compare(a.Start, b.Start) })
	for _, a := range attempts {
		site := slices.IndexFunc(t.Sites, func(s Site) bool { return s.Name == a.Site })
		if site < 0 {
			continue
		}
		t.Tasks = append(t.Tasks, Task{
			ID: a.ID, Kind: planned[a.ID].Kind, Cores: a.Cores, Holds: planned[a.ID].Holds, State: a.State,
			Bar: Bar{Site: site, Start: a.Start, Finish: a.Finish},
		})
		t.Time = max(t.Time, a.Finish)
	}
	t.pack(nil)
	r.Missed = r.Limits.MissedBy(t.Figures)
	r.Partial = true
	failures, undone := r.judge(attempts)
	r.conclude(t, failures, undone)
}

// judge takes a task to have failed if its last attempt has, and none has succeeded.
func (r *Record) judge(attempts []Attempt) (failures []Failure, undone []string) {
	hasSucceeded := map[string]bool{}
	count := map[string]int{}
	last := map[string]int{}
	for i, a := range attempts {
		hasSucceeded[a.ID] = hasSucceeded[a.ID] || a.State == ""
		count[a.ID]++
		last[a.ID] = i
	}
	for i, a := range attempts {
		if a.State == Failed && last[a.ID] == i && !hasSucceeded[a.ID] {
			a.Failure.Attempts = count[a.ID]
			failures = append(failures, a.Failure)
		}
	}
	for _, task := range r.Planned.Tasks {
		if !hasSucceeded[task.ID] {
			undone = append(undone, task.ID)
		}
	}
	return failures, undone
}
