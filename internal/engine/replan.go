package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tierwise/tierwise/internal/failure"
	"github.com/tierwise/tierwise/internal/model"
	"github.com/tierwise/tierwise/internal/remainder"
	"github.com/tierwise/tierwise/internal/state"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

const (
	// gathering is the seconds for which bad news is awaited, so that one new plan answers it all.
	gathering = 0.25
	// probeEvery is how often a lost site is tried again.
	probeEvery = 15 * time.Second
)

// upset is what has happened that the present stage has no answer to.
type upset struct {
	// outdated stops new work until there is a new plan; since is when it was set.
	outdated bool
	since    float64
	// lost holds the sites that are out of reach, and why; returned hears of those that are back.
	lost     map[string]error
	returned chan string
	// doubted sites have lacked a file that they were believed to hold.
	doubted map[string]bool
}

func (f *follower) upsetPlan() {
	if !f.outdated {
		f.outdated, f.since = true, f.now()
	}
}

// upsetNow is upsetPlan where no more news is to be expected.
func (f *follower) upsetNow() { f.outdated, f.since = true, -gathering }

func (f *follower) mustReplan(ctx context.Context) bool {
	return f.outdated && !f.ending && ctx.Err() == nil
}

func (f *follower) mayReplan() bool {
	return (len(f.active) == 0 || f.now() >= f.since+gathering) && f.mayHandOver() && f.mayGrow()
}

// mayHandOver waits out the steps that a new stage could not take over: a file being published, one
// that has been cut off, and a task whose attempt the ledger does not know as its own.
func (f *follower) mayHandOver() bool {
	for s := range f.active {
		if s.cut || s.kind == publishFile || s.kind == runTask && f.ledger.Tasks[s.task].Active == nil {
			return false
		}
	}
	return true
}

// lose gives a site up until it answers again.
func (f *follower) lose(site string, cause error) {
	if f.upsetPlan(); f.lost[site] != nil {
		return
	}
	f.lost[site] = cause
	if failure.KindOf(cause) == failure.Throttled { // it answers, so asking would prove nothing
		f.observer.Notice(fmt.Sprintf("giving up on %s: %v", site, cause))
		return
	}
	f.observer.Notice(fmt.Sprintf("giving up on %s until it answers again: %v", site, cause))
	f.probes.Go(func() {
		for pause(f.supply, f.supply, probeEvery) == nil {
			if f.fleet.Start(f.supply, site) != nil {
				continue
			}
			select {
			case f.returned <- site:
			case <-f.supply.Done():
			}
			return
		}
	})
}

func (f *follower) welcome(site string) {
	if f.lost[site] != nil {
		delete(f.lost, site)
		f.observer.Notice(site + " is back")
		f.upsetPlan()
	}
}

type kindOn struct{ kind, site string }

// displace bars a task from a site that it has proved not to fit, and from all that are no better.
// It reports whether any is left. After two of a kind, the rest of that kind are not tried there.
func (f *follower) displace(s *step, kind failure.Kind, cause error) bool {
	l, failed := f.ledger, f.platform.Site(s.site)
	var barred []string
	for _, site := range f.platform.Sites {
		if site.Name == s.site || kind == failure.Memory && site.Memory <= failed.Memory && !math.IsInf(failed.Memory, 1) ||
			kind == failure.Overtime && site.Kind == platform.Function && site.Timeout <= failed.Timeout {
			barred = append(barred, site.Name)
		}
	}
	bar := func(task int32) bool {
		elsewhere := slices.ContainsFunc(l.Platform.Sites, func(site platform.Site) bool {
			return l.Allows(task, &site) && !slices.Contains(barred, site.Name)
		})
		if elsewhere {
			l.Tasks[task].Barred = append(l.Tasks[task].Barred, barred...)
		}
		return elsewhere
	}
	if !bar(s.task) {
		return false
	}
	f.histories[s.task].displaced = cause
	f.observer.Notice(fmt.Sprintf("%v; moving it to another site", cause))
	key := kindOn{f.taskOf(s).KindName(), s.site}
	if f.kindStrikes[key]++; f.kindStrikes[key] == 2 {
		for i := range l.Tasks {
			if l.Tasks[i].Left() && f.graph.Workflow.Tasks[i].KindName() == key.kind {
				bar(int32(i))
			}
		}
	}
	f.upsetPlan()
	return true
}

// replan plans what is left on the sites that are left, and enters that stage.
func (f *follower) replan(ctx context.Context) {
	f.ledger.Platform = f.usable(nil)
	f.audit(ctx)
	f.ledger.Assess()
	if err := f.grow(ctx); err != nil {
		f.abort(ctx, err)
		return
	}
	f.refit()
	// A lost site that still owes an answer stays in the plan, for that task alone.
	p := f.usable(f.running())
	rest, err := f.placeable(p)
	if f.ending {
		return
	}
	plan := &schedule.Plan{}
	if err == nil && rest != nil {
		plan, err = f.Planner(ctx, f.midway(rest, p))
	}
	switch {
	case err != nil:
		f.abort(ctx, fmt.Errorf("planning the rest: %w", err))
	case f.tripped && f.thrift == spending && f.spent().Cost+plan.Cost > *f.Limits.Budget:
		f.tighten()
		f.replan(ctx)
	case f.succeedWith(ctx, plan, f.now()):
		f.outcome.Replans++
	}
}

func (f *follower) abort(ctx context.Context, err error) {
	if f.stop(); ctx.Err() == nil {
		f.fail(err)
	}
}

// succeedWith enters the stage of a plan that counts from the given time, and reports whether it could.
func (f *follower) succeedWith(ctx context.Context, plan *schedule.Plan, offset float64) bool {
	next, err := f.compile(plan, offset, f.running())
	if err != nil {
		f.upsetPlan() // the running steps have left the present stage
		f.abort(ctx, fmt.Errorf("planning the rest: %w", err))
		return false
	}
	if plan.Unmet != nil && f.Limits != (schedule.Limits{Budget: f.Limits.Budget}) {
		f.once("unmet", "the limits will probably be passed: "+plan.Unmet.Reason)
	}
	f.outdated, f.tripped = false, false
	f.enter(ctx, next)
	return true
}

func (f *follower) midway(rest *workflow.Graph, p *platform.Platform) schedule.Midway {
	at := schedule.Midway{Rest: rest, Whole: f.graph, Platform: p, AllSites: f.platform, Running: map[string]bool{}, Spent: f.spent()}
	for i := range rest.Workflow.Tasks {
		id := rest.Workflow.Tasks[i].ID
		task, _ := f.graph.Task(id)
		if s := f.stage.tasks[task]; s != nil && p.Site(s.site) != nil {
			at.Present = append(at.Present, schedule.Placement{ID: id, Site: s.site, Cores: s.cores, Start: s.planned.start})
		}
		if f.ledger.Tasks[task].Active != nil {
			at.Running[id] = true
		}
	}
	return at
}

// rest is the work that is left. It goes by the stated figures if estimates leave a task no site.
func (f *follower) rest(p *platform.Platform) (*workflow.Graph, error) {
	rest, _, err := f.ledger.Rest(f.arriving())
	if rest != nil && f.graph != f.ledger.Graph && model.Homeless(rest, p) != nil {
		f.adopt(f.ledger.Revise(f.platform, nil))
		rest, _, err = f.ledger.Rest(f.arriving())
	}
	return rest, err
}

// usable is the platform without its lost sites, except for those of the given tasks.
func (f *follower) usable(running []*step) *platform.Platform {
	p, _ := remainder.Sites(f.platform, func(site *platform.Site) bool {
		return site.Reachable() && f.lost[site.Name] == nil && !f.shuns(site.Name) || slices.ContainsFunc(running, func(s *step) bool {
			return s.kind == runTask && (s.site == site.Name || f.placeOf(s.site) == site.Name)
		})
	})
	for i := range p.Sites {
		// What is up, or warm, stays so.
		if site := &p.Sites[i]; f.tallies[site.Name] != nil || f.timed[site.Name] && site.Stop == "" || f.stints[site.Name] != nil {
			if site.Boot = 0; site.KeepWarm > 0 {
				site.ColdStart = 0
			}
		}
	}
	return p
}

// placeable returns the work that is left, after giving up the tasks that have nowhere to go.
func (f *follower) placeable(p *platform.Platform) (*workflow.Graph, error) {
	for {
		f.ledger.Assess()
		rest, err := f.rest(p)
		if rest == nil {
			return nil, err
		}
		var stuck []int32
		for _, index := range model.Homeless(rest, p) {
			if task, _ := f.graph.Task(rest.Workflow.Tasks[index].ID); f.ledger.Tasks[task].Active == nil {
				stuck = append(stuck, task)
			}
		}
		for _, task := range stuck {
			f.fail(f.whyStuck(task))
			if f.ledger.Tasks[task].Failed = true; f.histories[task].displaced != nil {
				f.giveUp(task, f.histories[task].Site)
			}
		}
		if stuck == nil || f.ending {
			return rest, nil
		}
		f.refit()
	}
}

func (f *follower) whyStuck(task int32) error {
	for i := range f.platform.Sites {
		site := &f.platform.Sites[i]
		for _, name := range []string{site.Name, f.placeOf(site.Name)} {
			if f.lost[name] != nil && f.ledger.Allows(task, site) {
				return fmt.Errorf("some tasks can run nowhere but on %s, which is out of reach: %w; run again when it is back", site.Name, f.lost[name])
			}
		}
	}
	if cause := f.histories[task].displaced; cause != nil {
		return cause
	}
	if f.thrift > spending {
		return &BudgetError{*f.Limits.Budget}
	}
	return fmt.Errorf("task %q fits none of the sites that are left", f.graph.Workflow.Tasks[task].ID)
}

// audit asks each doubted site about all that it is believed to hold, so that one plan makes good
// every loss.
func (f *follower) audit(ctx context.Context) {
	var claims []carry
	for site := range f.doubted {
		for _, file := range f.ledger.Files {
			if f.ledger.Platform.Site(site) != nil && f.ledger.Holds(file, site) {
				claims = append(claims, carry{file: file, content: *file.Content, to: site})
			}
		}
	}
	clear(f.doubted)
	for _, c := range f.absent(ctx, claims) {
		f.drop(c, c.to)
	}
}

// absent returns those files that are not at their places. One that cannot be asked about is kept.
func (f *follower) absent(ctx context.Context, claims []carry) (absent []carry) {
	lacking := make([]bool, len(claims))
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(maxWidth)
	for i, c := range claims {
		asking.Go(func() error {
			has, err := f.fleet.Has(ctx, c.to, c.content.Ref)
			lacking[i] = !has && err == nil
			return err
		})
	}
	_ = asking.Wait()
	for i, c := range claims {
		if lacking[i] {
			absent = append(absent, c)
		}
	}
	return absent
}

// settleOpenAttempts deals with the attempts whose end was never heard, and that were not adopted.
// One that may yet answer for a task that has been started again races the newer; the rest are stopped.
func (f *follower) settleOpenAttempts(ctx context.Context) {
	l := f.ledger
	inReach := func(a *state.Attempt) bool { return !a.Outlives || l.Platform.Site(a.Site) != nil }
	for i := range l.Tasks {
		t := &l.Tasks[i]
		t.Open = slices.DeleteFunc(t.Open, func(a *state.Attempt) bool {
			switch {
			case !inReach(a):
				return false
			case t.Active != nil && t.Active.Recipe.Key == a.Recipe.Key && a.Outlives:
				f.race(ctx, int32(i), a)
			default:
				l.Strays = append(l.Strays, a)
			}
			return true
		})
	}
	l.Strays = slices.DeleteFunc(l.Strays, func(a *state.Attempt) bool {
		if inReach(a) {
			f.start(ctx, &step{kind: stopStray, site: a.Site, earlier: a, planned: beforePlan})
		}
		return inReach(a)
	})
}

func (f *follower) race(ctx context.Context, task int32, a *state.Attempt) {
	s := &step{kind: awaitRival, task: task, site: a.Site, cores: a.Cores, earlier: a, planned: beforePlan}
	s.need = load{a.Cores, f.taskOf(s).Memory}
	if q := f.stage.sites[a.Site]; q != nil {
		s.queue = q
		q.occupy(s)
	}
	f.histories[task].contested = true
	f.start(ctx, s)
}
