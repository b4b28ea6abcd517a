package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// recordFiles takes in what a call has shown of where files are.
func (f *follower) recordFiles(r reply) {
	s := r.step
	f.measureCall(r)
	f.noteSetAside(s.file, r.setAside)
	for _, c := range r.carried {
		s.price += f.recordHop(c)
	}
	if r.stuck != nil && failure.KindOf(r.err) != failure.Missing {
		s.price += f.brokenHopPrice(*r.stuck)
	}
	for _, c := range r.absent {
		f.drop(c, c.to)
	}
	switch missing := failure.KindOf(r.err) == failure.Missing; {
	case missing && r.stuck != nil:
		f.drop(*r.stuck, r.stuck.from)
	case missing && s.kind == publishFile:
		f.drop(carry{file: s.file, content: *s.file.Content}, s.site)
	case r.err != nil:
	case s.kind == importFile, s.kind == publishFile:
		before := s.file.Content
		f.ledger.Saw(s.file, r.seen, s.kind == publishFile)
		f.save(s.file)
		if before != nil && !before.Same(*s.file.Content) {
			f.upsetPlan() // what was made from the input's former content no longer counts
		}
	case s.kind == moveFile && s.stage == f.stage:
		f.hops.Done++
	}
}

// drop records that a site does not hold a file after all.
func (f *follower) drop(c carry, site string) {
	f.ledger.Drop(c.file, c.content.Hash, site)
	f.doubted[site] = true
	if site != f.ledger.Device {
		f.journal.Copy(c.content.Hash, site, false)
	}
	if c.file.Producer() != workflow.None {
		f.once("lacks "+site, fmt.Sprintf("%s is gone from %s or damaged there; such files are fetched from elsewhere, or made again", c.file.Name, site))
	}
}

// relaySubject is that of the notice that a pair of sites needs a relay.
func relaySubject(c carry) string {
	return fmt.Sprintf("relay %q %q", min(c.from, c.to), max(c.from, c.to))
}

func (f *follower) recordHop(c carry) (price float64) {
	device := f.ledger.Device
	f.ledger.Hold(c.content.Hash, c.to)
	if c.to != device {
		f.journal.Copy(c.content.Hash, c.to, true)
	}
	stops := []string{c.from, c.to}
	if c.moved.Relayed {
		stops = []string{c.from, device, c.to}
		f.once(relaySubject(c),
			fmt.Sprintf("%s and %s cannot reach each other, so their files are relayed through %s", c.from, c.to, device))
	}
	if !c.moved.Sent {
		return 0
	}
	f.hops.Bytes += float64(c.content.Size)
	if c.file.Node == nil {
		return 0 // the model has no place for tools
	}
	for i, to := range stops[1:] {
		price += checker.HopCost(f.platform, stops[i], to, float64(c.content.Size))
		f.outcome.Hops = append(f.outcome.Hops, schedule.Transfer{
			File: c.file.Name, From: stops[i], To: to, Start: c.took.start, Finish: c.took.finish,
		})
	}
	return price
}

// recordAttempt takes in that an attempt has ended, or that its end is still unknown.
func (f *follower) recordAttempt(r reply) {
	s, a := r.step, r.attempt
	if s.kind == runTask {
		f.ledger.Tasks[s.task].Active = nil
	}
	s.earlier = nil
	if a == nil {
		return
	}
	switch {
	case a.Outlives && a.Fate != state.Running:
		f.closed[a.Site] = append(f.closed[a.Site], a.Name)
	case a.Outlives && s.kind == stopStray:
		f.ledger.Strays = append(f.ledger.Strays, a)
	case a.Outlives:
		f.ledger.Tasks[s.task].Open = append(f.ledger.Tasks[s.task].Open, a)
	case failure.KindOf(r.err) == failure.Unstopped:
		f.outcome.Unstopped = append(f.outcome.Unstopped, Job{a.Task, a.Site})
	}
	if kind := failure.KindOf(r.err); s.kind == stopStray || kind == failure.Throttled || kind == failure.Missing || r.adopted && kind == failure.Vanished {
		return // it never ran, or not in this run
	}
	h := &f.histories[s.task]
	h.Attempts++
	if h.Attempts == 1 {
		h.Start = r.took.start
	}
	if h.State != TaskDone || a.Fate == state.Done {
		h.Site, h.Finish = s.site, r.took.finish
	}
	f.tally(s.site)
	f.outcome.Placements = append(f.outcome.Placements, schedule.Placement{
		ID: a.Task, Site: s.site, Cores: s.cores, Start: r.took.start, Finish: r.took.finish,
	})
	s.price += f.taskPrice(s, r.took.length())
	if f.kindOf(s.site) == platform.Function {
		f.idle[s.site] = append(f.idle[s.site], r.took.finish)
	}
	if a.Fate != state.Done {
		return
	}
	f.measureTask(r)
	if !r.adopted {
		f.pace.add(s.planned.length(), r.took.length())
		f.compareWithPlan(r)
	}
}

// tidyLimit bounds the wait for VMs to drop their records, which only saves them room.
const tidyLimit = 3 * time.Second

// tidy puts the folder in order, and lets VMs drop their records.
func (f *follower) tidy(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	f.reconcile(ctx)
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	var forgetting sync.WaitGroup
	for site, names := range f.closed {
		if f.lost[site] == nil {
			forgetting.Go(func() { _ = f.fleet.Forget(ctx, site, names) })
		}
	}
	forgetting.Wait()
}
