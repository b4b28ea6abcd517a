package engine

import (
	"context"

	"github.com/tierwise/tierwise/platform"
)

// Snapshot is a run at one moment. Its size does not depend on the number of tasks.
type Snapshot struct {
	// Elapsed and Left are in seconds; Left is an estimate.
	Elapsed, Left float64
	// Ending is how the run is about to end after a failure or an interrupt, and otherwise "".
	Ending Status
	// Tasks counts all that are known so far, and Cached those that are up to date without having run.
	Tasks, Cached int
	// Sites are those with tasks, in the platform's order.
	Sites []SiteProgress
	Hops  HopProgress
}

// SiteProgress counts one site's tasks.
type SiteProgress struct {
	Name                string
	Kind                platform.Kind
	Starting, Lost      bool
	Total, Done, Failed int
	// Running holds the ids of the running tasks, in planned order.
	Running []string
}

// HopProgress counts transfers, and the bytes of those that have ended.
type HopProgress struct {
	Total, Done, Moving int
	Bytes               float64
}

// pace compares how long tasks took with how long they were planned to take.
type pace struct {
	planned, actual float64
	tasks           int
}

func (p *pace) add(planned, actual float64) {
	p.planned += planned
	p.actual += actual
	p.tasks++
}

// factor is actual over planned time. It counts one more task that ran to plan, so that the first
// few do not swing it.
func (p *pace) factor() float64 {
	if p.planned <= 0 {
		return 1
	}
	typical := p.planned / float64(p.tasks)
	return (p.actual + typical) / (p.planned + typical)
}

// tally counts the tasks that have ended on a site, through all stages.
type tally struct{ done, failed int }

func (f *follower) tally(site string) *tally {
	if f.tallies[site] == nil {
		f.tallies[site] = &tally{}
	}
	return f.tallies[site]
}

func (f *follower) snapshot(ctx context.Context) Snapshot {
	snap := Snapshot{Elapsed: f.now(), Tasks: len(f.histories), Cached: f.cached, Hops: f.hops}
	switch {
	case f.finished():
	case ctx.Err() != nil:
		snap.Ending = StatusInterrupted
	case f.ending, len(f.active) == 0 && f.outcome.Failures != nil:
		snap.Ending = StatusFailed
	}
	starting := map[string]bool{}
	running := map[string][]string{}
	for s := range f.active {
		if s.kind == moveFile {
			snap.Hops.Moving++
		}
		starting[s.site] = starting[s.site] || s.kind == startSite
	}
	for _, s := range f.running() {
		if s.kind == runTask {
			running[s.site] = append(running[s.site], f.taskOf(s).ID)
		}
	}
	for _, site := range f.platform.Sites {
		row := SiteProgress{Name: site.Name, Kind: site.Kind, Starting: starting[site.Name], Lost: f.lost[site.Name] != nil, Running: running[site.Name]}
		if t := f.tallies[site.Name]; t != nil {
			row.Done, row.Failed = t.done, t.failed
		}
		row.Total = row.Done + row.Failed + len(row.Running)
		if f.stage.sites[site.Name] != nil {
			row.Total += f.stage.sites[site.Name].unstarted
		}
		if row.Total > 0 {
			snap.Sites = append(snap.Sites, row)
		}
	}
	if snap.Ending == "" {
		snap.Left = f.timeLeft(snap.Elapsed)
	}
	return snap
}

// timeLeft is the plan's time from its earliest unfinished work on, at the pace seen so far.
func (f *follower) timeLeft(now float64) float64 {
	factor := f.pace.factor()
	position := f.stage.ends
	for s := range f.active {
		if s.stage == f.stage && s.inPlan() {
			position = min(position, s.planned.start+(now-max(s.actual.start, f.stage.begins))/factor, s.planned.finish)
		}
	}
	for _, q := range f.stage.sites {
		q.advance()
		if q.front < len(q.order) {
			position = min(position, q.order[q.front].planned.start)
		}
	}
	return (f.stage.ends - position) * factor
}
