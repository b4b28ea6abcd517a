package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/remainder"
	"github.com/tierwise/tierwise/internal/run/state"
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
		if f.isCut(s) || s.kind == publishFile || s.kind == runTask && f.ledger.Tasks[s.task].Active == nil {
			return false
		}
	}
	return true
}

// lose gives a site up until it answers again.
func (f *follower) lose(site string, cause error) {
	f.upsetPlan()
	if f.lost[site] != nil {
		return
	}
	f.lost[site] = cause
	if failure.KindOf(cause) == failure.Throttled { // it answers, so asking would prove nothing
		f.observer.Notice(fmt.Sprintf("giving up on %s: %v", site, cause))
		return
	}
	switched := f.switched(site)
	if switched {
		f.observer.Notice(fmt.Sprintf("giving up on %s, which will be stopped: %v", site, cause))
	} else {
		f.observer.Notice(fmt.Sprintf("giving up on %s until it answers again: %v", site, cause))
	}
	ctx, cancel := f.contextFor(f.supply, site)
	f.probes.Go(func() {
		defer cancel()
		for pause(ctx, ctx, probeEvery) == nil {
			switch {
			case switched && !f.fleet.Uptime(site).On:
				return // to try it would be to start it again
			case switched && !f.isOn(site): // its stop command may yet fail
			case f.fleet.Start(ctx, site) == nil:
				select {
				case f.returned <- site:
				case <-f.supply.Done():
				}
				return
			}
		}
	})
}

// contextFor returns a context for calls on a site, which the guard ends if the site charges.
func (f *follower) contextFor(ctx context.Context, sites ...string) (context.Context, context.CancelFunc) {
	if slices.ContainsFunc(sites, f.charges) {
		return f.guard.untilCut(ctx)
	}
	return context.WithCancel(ctx)
}

func (f *follower) welcome(site string) {
	if f.lost[site] != nil {
		delete(f.lost, site)
		f.observer.Notice(site + " is back")
		f.upsetPlan()
	}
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
	if f.hearCut() {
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
	case f.hearCut(): // the plan counts on work that has been stopped meanwhile
	case f.tripped && f.mode == spending && !f.guard.covers(f.guard.committed()+plan.Cost):
		f.tighten()
		f.replan(ctx)
	case f.succeedWith(ctx, plan, f.now()):
		f.outcome.Replans++
	}
}

func (f *follower) abort(ctx context.Context, err error) {
	f.stop()
	if ctx.Err() == nil {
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
	if f.Limits.Budget != nil {
		at.Spent.Cost = f.guard.committed()
	}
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
	if rest != nil && f.graph != f.ledger.Graph && model.TasksWithNoSite(rest, p) != nil {
		f.adopt(f.ledger.Revise(f.platform, nil))
		rest, _, err = f.ledger.Rest(f.arriving())
	}
	return rest, err
}

// usable is the platform without its lost sites, except for those of the given tasks.
func (f *follower) usable(running []*step) *platform.Platform {
	p, _ := remainder.Sites(f.platform, func(site *platform.Site) bool {
		open := site.Reachable() && f.lost[site.Name] == nil && !f.tooCostly(site.Name)
		return open || slices.ContainsFunc(running, func(s *step) bool {
			return s.kind == runTask && (s.site == site.Name || f.placeOf(s.site) == site.Name)
		})
	})
	for i := range p.Sites {
		// What is up, or warm, stays so.
		site := &p.Sites[i]
		up := f.tallies[site.Name] != nil || f.timed[site.Name] || f.starting(site.Name)
		if f.switched(site.Name) {
			up = f.isOn(site.Name)
		}
		if up {
			site.Boot = 0
			if site.KeepWarm > 0 {
				site.ColdStart = 0
			}
		}
	}
	return p
}

func (f *follower) starting(site string) bool {
	for s := range f.active {
		if s.kind == startSite && s.site == site && f.kindOf(site) == platform.VM {
			return true
		}
	}
	return false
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
		for _, index := range model.TasksWithNoSite(rest, p) {
			if task, _ := f.graph.Task(rest.Workflow.Tasks[index].ID); f.ledger.Tasks[task].Active == nil {
				stuck = append(stuck, task)
			}
		}
		for _, task := range stuck {
			f.fail(f.whyStuck(task))
			f.ledger.Tasks[task].Failed = true
			if f.histories[task].displaced != nil {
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
	if f.mode > spending {
		return &BudgetError{*f.Limits.Budget}
	}
	return fmt.Errorf("task %q fits none of the sites that are left", f.graph.Workflow.Tasks[task].ID)
}

// audit asks each doubted site about all that it is believed to hold, so that one plan makes good
// every loss.
func (f *follower) audit(ctx context.Context) {
	var claims []carry
	var sites []string
	for site := range f.doubted {
		// A VM is not started just to be asked.
		if f.ledger.Platform.Site(site) == nil || f.switched(site) && !f.isOn(site) {
			continue
		}
		sites = append(sites, site)
		for _, file := range f.ledger.Files {
			if f.ledger.Holds(file, site) {
				claims = append(claims, carry{file: file, content: *file.Content, to: site})
			}
		}
	}
	clear(f.doubted)
	ctx, cancel := f.contextFor(ctx, sites...)
	defer cancel()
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
			case t.Active != nil && t.Active.Recipe.Key == a.Recipe.Key && a.Outlives && f.affordsRival(int32(i), a):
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

func rivalStep(task int32, a *state.Attempt) *step {
	return &step{kind: awaitRival, task: task, site: a.Site, cores: a.Cores, earlier: a, planned: beforePlan}
}

func (f *follower) affordsRival(task int32, a *state.Attempt) bool {
	return f.guard.admit(f.chargeFor(rivalStep(task, a), nil, 0), 0) == admitted
}

func (f *follower) race(ctx context.Context, task int32, a *state.Attempt) {
	s := rivalStep(task, a)
	s.need = load{a.Cores, f.taskOf(s).Memory}
	if q := f.stage.sites[a.Site]; q != nil {
		s.queue = q
		q.occupy(s)
	}
	f.histories[task].contested = true
	f.start(ctx, s)
}
