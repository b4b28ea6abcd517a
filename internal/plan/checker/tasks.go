package checker

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

func (r *rules) rowsByTask(placements []schedule.Placement) ([]*schedule.Placement, error) {
	rows := make([]*schedule.Placement, len(r.tasks))
	for i := range placements {
		row := &placements[i]
		task, known := r.graph.Task(row.ID)
		switch {
		case !known:
			return nil, fmt.Errorf("the plan places task %q, which the workflow does not have", row.ID)
		case rows[task] != nil:
			return nil, fmt.Errorf("task %q is placed twice", row.ID)
		case r.sites[row.Site] == nil:
			return nil, fmt.Errorf("task %q is placed on %q, which the platform does not have", row.ID, row.Site)
		}
		rows[task] = row
	}
	if missing := slices.Index(rows, nil); missing >= 0 {
		return nil, fmt.Errorf("task %q is not in the plan", r.tasks[missing].ID)
	}
	return rows, nil
}

func (r *rules) checkTasks(rows []*schedule.Placement) error {
	bySite := map[string][]int32{}
	for i, row := range rows {
		task := int32(i)
		if err := cmp.Or(r.checkSite(task, rows), r.checkTimes(task, rows)); err != nil {
			return fmt.Errorf("task %q on %s: %w", row.ID, row.Site, err)
		}
		bySite[row.Site] = append(bySite[row.Site], task)
	}
	for i := range r.platform.Sites {
		s := &r.platform.Sites[i]
		check := r.checkMachine
		if s.RunsCalls() {
			check = r.checkCalls
		}
		if err := check(s, bySite[s.Name], rows); err != nil {
			return err
		}
	}
	return r.checkSupplies("the platform", r.platform.Resources, r.graph.Order, rows)
}

func (r *rules) bytesOf(task int32) float64 {
	return r.bytes(slices.Concat(r.graph.Inputs(task), r.graph.Outputs(task)))
}

func (r *rules) touchesPrivate(task int32) bool {
	private := func(file int32) bool { return r.graph.Files[file].Private }
	return r.tasks[task].Private || slices.ContainsFunc(r.graph.Inputs(task), private) ||
		slices.ContainsFunc(r.graph.Outputs(task), private)
}

// checkSite holds a task to the rules on where it may run. It restates model.Eligibility on purpose.
func (r *rules) checkSite(task int32, rows []*schedule.Placement) error {
	t := &r.tasks[task]
	row := rows[task]
	s := r.sites[row.Site]
	lacks := func(name string) bool { return slices.Contains(s.Lacks, name) }
	inContainer := t.Command != nil && t.Command.Container != ""
	inConda := t.Command != nil && t.Command.Conda != nil
	shares := s.Tiers
	if len(shares) == 0 {
		shares = []float64{usualShare(t, s)}
	}
	partner, paired := r.graph.Task(t.SameSiteAs)
	switch {
	case !s.Works():
		return errors.New("the site has no cores")
	case len(t.Where) > 0 && !s.IsAmong(t.Where):
		return fmt.Errorf("where allows only %q", t.Where)
	case t.Memory > s.Memory:
		return fmt.Errorf("it needs %g bytes of memory and the site has %g", t.Memory, s.Memory)
	case inContainer && lacks(platform.Containers):
		return errors.New("it runs in a container, and the site lacks containers")
	case inConda && lacks(platform.Conda):
		return errors.New("it runs in a conda environment, and the site lacks conda")
	case inConda && t.Command.Conda.FromFile() && s.RunsCalls():
		return errors.New("its conda environment is made from a file, and a function cannot keep one")
	case t.Command != nil && !inContainer && !inConda && slices.ContainsFunc(t.Command.Needs, lacks):
		return fmt.Errorf("it needs %q, and the site lacks %q", t.Command.Needs, s.Lacks)
	case s.RunsCalls() && r.bytesOf(task) > s.Disk:
		return fmt.Errorf("its files take %g bytes and a call has %g of disk", r.bytesOf(task), s.Disk)
	case !s.KeepsPrivate() && r.touchesPrivate(task):
		return errors.New("it or one of its files is private, so it must stay off functions")
	case !slices.ContainsFunc(shares, func(share float64) bool { return math.Abs(share-row.Cores) <= 1e-9*share }):
		return fmt.Errorf("it has %g cores, but the site offers it only %v", row.Cores, shares)
	case paired && rows[partner].Site != row.Site:
		return fmt.Errorf("it must share a site with %q, which is on %s", t.SameSiteAs, rows[partner].Site)
	}
	return r.checkOffered(t, s)
}

func (r *rules) checkTimes(task int32, rows []*schedule.Placement) error {
	row := rows[task]
	s := r.sites[row.Site]
	if !notAfter(s.Boot, row.Start) {
		return fmt.Errorf("it starts at %g s, and the site is up at %g s", row.Start, s.Boot)
	}
	for _, parent := range r.graph.Parents(task) {
		if p := rows[parent]; !notAfter(p.Finish, row.Start) {
			return fmt.Errorf("it starts at %g s, and its parent %q ends at %g s", row.Start, p.ID, p.Finish)
		}
	}
	if length := r.length(task, s, row.Cores); !notAfter(row.Start+length, row.Finish) {
		return fmt.Errorf("it is given %g s and takes %g s", row.Finish-row.Start, length)
	}
	return nil
}

func (r *rules) checkMachine(s *platform.Site, tasks []int32, rows []*schedule.Placement) error {
	cores := load{name: "the cores of " + s.Name, capacity: s.Cores, changes: make([]change, 0, 2*len(tasks))}
	memory := load{name: "the memory of " + s.Name, capacity: s.Memory, changes: make([]change, 0, 2*len(tasks))}
	for _, task := range tasks {
		row := rows[task]
		cores.add(row.Start, row.Finish, row.Cores)
		memory.add(row.Start, row.Finish, r.tasks[task].Memory)
	}
	return cmp.Or(cores.check(), memory.check(), r.checkSupplies(s.Name, s.Resources, tasks, rows))
}

func (r *rules) checkCalls(s *platform.Site, tasks []int32, rows []*schedule.Placement) error {
	slices.SortStableFunc(tasks, func(a, b int32) int {
		return cmp.Or(cmp.Compare(rows[a].Start, rows[b].Start), cmp.Compare(rows[a].Finish, rows[b].Finish))
	})
	previous := map[int]*schedule.Placement{}
	for _, task := range tasks {
		row := rows[task]
		instance := 0
		if row.Instance != nil {
			instance = *row.Instance
		}
		before := previous[instance]
		warm := before != nil && s.KeepWarm > 0 && notAfter(row.Start, before.Finish+s.KeepWarm)
		coldEnd := row.Start + r.length(task, s, row.Cores) + s.ColdStart
		var cause string
		switch {
		case instance < 0 || instance >= s.Concurrency:
			cause = fmt.Sprintf("there is no instance %d with a concurrency of %d", instance, s.Concurrency)
		case before != nil && !notAfter(before.Finish, row.Start):
			cause = fmt.Sprintf("instance %d is still running %q", instance, before.ID)
		case !warm && !notAfter(coldEnd, row.Finish):
			cause = fmt.Sprintf("instance %d is cold, so the call takes %g s", instance, coldEnd-row.Start)
		case !notAfter(row.Finish, coldEnd):
			cause = "the call is planned longer than a cold one"
		case !notAfter(row.Finish-row.Start, s.Timeout):
			cause = fmt.Sprintf("the call passes the timeout of %g s", s.Timeout)
		}
		if cause != "" {
			return fmt.Errorf("task %q on %s: %s", row.ID, s.Name, cause)
		}
		previous[instance] = row
	}
	return nil
}
