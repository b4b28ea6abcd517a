package engine

import (
	"context"
	"math"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

const (
	// A plan is stale once work is off its time by driftShare of what is left, and by leastDrift seconds.
	driftShare, leastDrift = 0.05, 0.25
	// An estimate that rests on no measurement is refuted by a task that is off by this share.
	refuted = 0.25
	// After thinking, a run goes restFactor times as long without, so that its tasks keep the cores.
	restFactor = 4
)

// drift is the state of planning again beside a stage that goes on meanwhile.
type drift struct {
	proposals chan proposal
	thinking  bool
	// proposed waits for a moment at which a new stage can take over.
	proposed  *proposal
	restUntil float64
}

// A proposal is a plan for what was left of a stage at some time.
type proposal struct {
	stage *stage
	at    float64
	plan  *schedule.Plan
}

// adapts reports whether a stale plan is to be replaced. With one site there is little to choose.
func (r *Run) adapts() bool {
	working := 0
	for _, site := range r.ledger.Platform.Sites {
		if site.Works() {
			working++
		}
	}
	return !r.KeepPlan && r.History != nil && working > 1
}

// compareWithPlan notes how far a task that has ended was from its plan.
func (f *follower) compareWithPlan(r reply) {
	s, st := r.step, f.stage
	if s.stage != st {
		return
	}
	if slip := r.took.finish - s.planned.finish; math.Abs(slip) > math.Abs(st.slip) {
		st.slip = slip
	}
	off := math.Abs(r.took.length() - s.planned.length())
	st.refuted = st.refuted || !f.taskOf(s).Trust().Basis.Measured() && off > max(leastDrift, refuted*s.planned.length())
}

func (f *follower) stale(now float64) bool {
	st, unstarted := f.stage, 0
	for _, q := range st.sites {
		unstarted += q.unstarted
	}
	late := st.slip
	for s := range f.active {
		if s.stage == st && s.inPlan() {
			late = max(late, now-s.planned.finish)
		}
	}
	endangered := late > leastDrift && st.ends+late > f.Limits.Caps().Time
	return unstarted > 0 && (st.refuted || endangered || max(late, -st.slip) > max(leastDrift, driftShare*(st.ends-now)))
}

// reconsider starts on a new plan if the present one has gone stale.
func (f *follower) reconsider(ctx context.Context) {
	now := f.now()
	if f.thinking || f.proposed != nil || f.outdated || f.ending || ctx.Err() != nil || now < f.restUntil || !f.adapts() || !f.stale(now) {
		return
	}
	f.refit()
	f.ledger.Assess()
	p := f.usable(f.running())
	rest, err := f.rest(p)
	if err != nil || rest == nil {
		return
	}
	at := f.midway(rest, p)
	st := f.stage
	f.thinking = true
	f.probes.Go(func() {
		plan, err := f.Planner(f.supply, at)
		if err != nil {
			plan = nil // the present plan is still good for something
		}
		select {
		case f.proposals <- proposal{st, now, plan}:
		case <-f.supply.Done():
		}
	})
}

func (f *follower) consider(p proposal) {
	now := f.now()
	f.thinking = false
	f.restUntil = now + max(leastDrift, restFactor*(now-p.at))
	if p.plan == nil {
		f.restUntil += probeEvery.Seconds()
	} else {
		f.proposed = &p
	}
}

// takeUp enters the stage of a proposal, unless an upset has overtaken it.
func (f *follower) takeUp(ctx context.Context) {
	p := f.proposed
	if p.stage != f.stage || f.outdated || f.ending {
		f.proposed = nil
		return
	}
	if !f.mayHandOver() {
		return
	}
	f.proposed = nil
	moved := f.moved(p.plan)
	if f.succeedWith(ctx, p.plan, p.at) && moved > 0 {
		f.outcome.Replans++
		f.once("drift", "the run has drifted from its plan, so the rest has been planned again; it should take another "+units.Seconds(p.plan.Time))
	}
}

// moved counts the waiting tasks that a plan gives another site.
func (f *follower) moved(plan *schedule.Plan) (count int) {
	for _, row := range plan.Tasks {
		task, _ := f.graph.Task(row.ID)
		if s := f.stage.tasks[task]; s != nil && s.state == pending && s.site != row.Site {
			count++
		}
	}
	return count
}

// arriving lists the hops that are more than half over. A new plan is to count on those.
func (f *follower) arriving() map[*ledger.File][]string {
	places := map[*ledger.File][]string{}
	now := f.now()
	for s := range f.active {
		if s.kind == moveFile && s.file.Content != nil {
			if rate, _ := f.platform.Line(s.from, s.site); rate == platform.Unlimited || (now-s.actual.start)*rate > float64(s.file.Content.Size)/2 {
				places[s.file] = append(places[s.file], s.site)
			}
		}
	}
	return places
}
