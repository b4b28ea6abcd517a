package engine

import (
	"time"

	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/learn/sample"
	"github.com/tierwise/tierwise/platform"
)

// measurer is what it takes to turn replies into samples.
type measurer struct {
	marks map[string]sample.Site
	// idle holds, for each function, when the calls ended whose instances have had none since.
	idle map[string][]float64
	// timed are the VMs that have come up.
	timed map[string]bool
}

func newMeasurer(stated *platform.Platform) measurer {
	m := measurer{marks: map[string]sample.Site{}, idle: map[string][]float64{}, timed: map[string]bool{}}
	for _, site := range stated.Sites {
		m.marks[site.Name] = sample.SiteOf(stated, site.Name)
	}
	return m
}

func (f *follower) keep(h sample.History) {
	if f.History == nil {
		return
	}
	f.journal.Measured(h)
	f.History.Tasks = append(f.History.Tasks, h.Tasks...)
	f.History.Hops = append(f.History.Hops, h.Hops...)
	f.History.Starts = append(f.History.Starts, h.Starts...)
}

// takeInstance reports whether the model would give a call that starts now a cold instance.
func (f *follower) takeInstance(site string) (cold bool) {
	idle := f.idle[site]
	if len(idle) == 0 || f.now()-idle[len(idle)-1] > f.platform.Site(site).KeepWarm {
		return true
	}
	f.idle[site] = idle[:len(idle)-1]
	return false
}

// sampleOf describes a step's task as having run for so many seconds.
func (f *follower) sampleOf(s *step, seconds float64) sample.Task {
	t := &f.ledger.Graph.Workflow.Tasks[s.task]
	site := f.stated.Site(s.site)
	taken := sample.Task{
		Kind: t.KindName(), ID: t.ID, Identity: f.ledger.Identity(s.task), Site: f.marks[s.site], Fresh: true, Cold: s.cold,
		Seconds: seconds, Work: learn.Work(t, site, s.cores, seconds), Stated: learn.StatedWork(t, site),
		CPU: sample.Unknown, Memory: sample.Unknown, Call: sample.Unknown, OutputBytes: []float64{},
	}
	for _, input := range f.graph.Inputs(s.task) {
		if content := f.ledger.Files[input].Content; content != nil {
			taken.InputBytes += float64(content.Size)
		}
	}
	return taken
}

// measureTask learns from an attempt that has succeeded, unless its worker slept through part of it.
func (f *follower) measureTask(r reply) {
	result := &r.result
	if f.History == nil || result.Slept || result.Elapsed <= 0 || f.ledger.Tasks[r.step.task].Outdated {
		return
	}
	taken := f.sampleOf(r.step, result.Elapsed.Seconds())
	taken.Staging, taken.Storing = max(0, result.Staging.Seconds()), max(0, result.Storing.Seconds())
	if result.CPU > 0 {
		taken.CPU = result.CPU.Seconds()
	}
	if result.PeakMemory > 0 {
		taken.Memory = float64(result.PeakMemory)
	}
	if !r.adopted && !r.slept {
		taken.Call = r.took.length()
	}
	for _, output := range result.Outputs {
		taken.OutputBytes = append(taken.OutputBytes, float64(output.Size))
	}
	f.keep(sample.History{Tasks: []sample.Task{taken}})
}

// measureCall learns from the hops of a call, and from the first start of a VM.
func (f *follower) measureCall(r reply) {
	var h sample.History
	epoch := float64(f.began.UnixNano()) / 1e9
	for _, c := range r.carried {
		if c.moved.Sent && !c.moved.Relayed {
			h.Hops = append(h.Hops, sample.Hop{
				From: f.marks[c.from], To: f.marks[c.to], Bytes: float64(c.content.Size), Start: epoch + c.took.start, Finish: epoch + c.took.finish,
			})
		}
	}
	if site := r.step.site; r.step.kind == startSite && r.err == nil && f.kindOf(site) == platform.VM && !f.timed[site] {
		f.timed[site], h.Starts = true, []sample.Start{{Site: f.marks[site], Seconds: r.took.length()}}
	}
	if !r.slept {
		f.keep(h)
	}
}

// refit brings the estimates up to date with all that has been measured, and with how long the
// running tasks have taken so far.
func (f *follower) refit() {
	if f.History == nil {
		f.adopt(f.ledger.Revise(f.stated, f.estimates))
		return
	}
	subject := f.ledger.Subject(f.stated)
	for i := range subject.Tasks {
		subject.Tasks[i].Done = false // the objective's references come from the whole workflow
	}
	for _, s := range f.running() {
		// On Slurm or a function, a call may spend its time on waiting or on files.
		site := f.platform.Site(s.site)
		if a := f.ledger.Tasks[s.task].Active; a != nil && s.earlier == nil && site.Kind != platform.Function && site.Reach.Slurm == nil {
			subject.Tasks[s.task].Running = new(f.sampleOf(s, max(0, time.Since(a.Began).Seconds()-site.Startup)))
		}
	}
	f.adopt(f.ledger.Revise(f.stated, learn.Fit(f.History, subject).Estimates()))
}

// adopt goes by revised estimates from now on. Unsound ones leave the former in place.
func (f *follower) adopt(p *platform.Platform, err error) {
	f.graph = f.ledger.Estimated
	if err == nil {
		f.platform = p
	}
}
