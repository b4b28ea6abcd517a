package engine

import (
	"time"

	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// slurmCancel is the seconds that a cancel may lie in a cluster's shared folder before it is read.
const slurmCancel = 1

// chargeFor prices the call that a step is about to make, after a delay.
func (f *follower) chargeFor(s *step, moves []carry, delay time.Duration) *charge {
	c := &charge{start: f.now() + delay.Seconds(), rentFrom: f.stage.begins}
	if s.kind == releaseSite || s.kind == stopStray && !f.switched(s.site) {
		return c
	}
	c.sites = []string{s.site}
	for _, m := range moves {
		c.sites = append(c.sites, m.from, m.to)
		c.fixed += f.hopPrice(m, float64(m.content.Size))
	}
	c.due = c.start + f.expectedLength(s) + f.bootWait(s, c.sites)
	if s.holdsCores() {
		perCall := f.taskPrice(s, 0)
		c.sites = append(c.sites, f.placeOf(s.site))
		c.fixed += perCall
		c.rate = f.taskPrice(s, 1) - perCall
		s.grace = proc.TermGrace.Seconds()
		if s.earlier == nil && f.Limits.Budget != nil {
			s.grace = f.guard.grace(c)
		}
		c.stopTakes = s.grace + cancelDelay(f.platform.Site(s.site))
	}
	return c
}

// expectedLength is 0 for a guess, since only trying it will tell.
func (f *follower) expectedLength(s *step) float64 {
	if !s.inPlan() || s.kind == runTask && f.taskOf(s).Trust().Basis == workflow.Guessed {
		return 0
	}
	return s.planned.length()
}

// bootWait is how long a step's call will wait for its VMs to come up.
func (f *follower) bootWait(s *step, sites []string) (seconds float64) {
	for _, name := range sites {
		down := s.kind == startSite && !f.timed[name]
		if f.switched(name) {
			down = !f.isOn(name)
		}
		if down {
			seconds = max(seconds, f.platform.Site(name).Boot)
		}
	}
	return seconds
}

// cancelDelay is the seconds before a task that has been cancelled gets TERM, the network aside.
func cancelDelay(site *platform.Site) float64 {
	switch {
	case site.Reach.Lambda != nil:
		return function.NoteInterval.Seconds()
	case site.Reach.Slurm != nil:
		return slurmCancel
	}
	return 0
}

// taskPrice is what a step's job costs if it lasts so long, rent aside.
func (f *follower) taskPrice(s *step, seconds float64) float64 {
	return checker.TaskCost(f.platform, f.taskOf(s), schedule.Placement{Site: s.site, Cores: s.cores, Finish: seconds})
}

// hopPrice is what it costs to move so many bytes of a file, by the way that its sites have last used.
func (f *follower) hopPrice(c carry, bytes float64) float64 {
	if c.file.Node == nil {
		return 0 // the model has no place for tools
	}
	device := f.ledger.Device
	if f.told[relaySubject(c)] {
		return checker.HopCost(f.platform, c.from, device, bytes) + checker.HopCost(f.platform, device, c.to, bytes)
	}
	return checker.HopCost(f.platform, c.from, c.to, bytes)
}

// brokenHopPrice counts as sent all that the line could have carried in the time.
func (f *follower) brokenHopPrice(c carry) float64 {
	bytes := float64(c.content.Size)
	rate, _ := f.platform.Line(c.from, c.to)
	if rate != platform.Unlimited {
		bytes = min(bytes, rate*c.took.length())
	}
	return f.hopPrice(c, bytes)
}

// settle closes the charge of a call whose price has been recorded.
func (f *follower) settle(s *step) {
	// To reach a VM that is always on is no work of its.
	worked := s.kind != startSite || f.platform.Site(s.site).Start != ""
	f.billing.settle(s.charge, s.price, worked)
	f.vms.leave(s.charge.sites, f.now())
	s.price = 0
}
