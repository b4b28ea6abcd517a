package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/run/energy"
	"github.com/tierwise/tierwise/internal/run/engine"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/schedule"
)

// RunOptions say how a run meets trouble.
type RunOptions struct {
	engine.Options
	// Patience is how long a site may stay out of reach before its work goes elsewhere.
	Patience time.Duration
	// Worker is the program that serves remote sites; "" means this one.
	Worker string
}

// Run is claimed work with a plan that can be followed.
type Run struct {
	// Record has the plan, and after Follow what became of it.
	Record *timeline.Record
	work   *Work
	run    *engine.Run
	opts   RunOptions
}

// Prepare checks that a plan covers claimed work. It starts nothing.
func (w *Work) Prepare(plan *schedule.Plan, opts RunOptions) (*Run, error) {
	opts.History = w.history
	run, err := engine.Prepare(w.ledger, w.platform, plan, opts.Options)
	if err != nil {
		return nil, err
	}
	g, p := run.Estimated()
	return &Run{Record: timeline.NewRecord(g, p, plan), work: w, run: run, opts: opts}, nil
}

// Follow runs the plan. An error means that nothing was started.
func (r *Run) Follow(ctx context.Context, observer engine.Observer) (*engine.Outcome, error) {
	w := r.work
	witness := &witness{observer: observer, last: state.Progress{Tasks: len(w.ledger.Tasks)}}
	sites, err := newFleet(w.state, fleet.Config{Platform: w.platform, Executable: r.opts.Worker, Patience: r.opts.Patience, Notice: witness.Notice})
	if err != nil {
		return nil, err
	}
	// A program that recovers from a panic must not be left with a VM on.
	closeSites := sync.OnceValue(sites.Close)
	defer func() { _ = closeSites() }()
	if err := sites.Sweep(); err != nil {
		witness.Notice("what an earlier run left could not be cleared: " + err.Error())
	}
	platformPath := w.platform.Path
	if absolute, err := filepath.Abs(platformPath); err == nil && platformPath != "" {
		platformPath = absolute
	}
	witness.journal, err = w.state.StartRun(nameOf(w.ledger.Graph.Workflow), platformPath, witness.last, w.ledger.Revoked())
	if err != nil {
		return nil, errors.Join(err, closeSites())
	}
	journal, err := w.inPlace.Start(ctx, witness.journal, witness.Notice)
	if err != nil {
		return nil, errors.Join(err, witness.journal.Close(), closeSites())
	}
	// A run with nothing to do leaves the last record be. One that cannot be saved costs only a report.
	r.Record.Run, r.Record.Began = witness.journal.Run(), time.Now()
	if w.Rest != nil {
		_ = r.saveRecord()
	}
	meter := energy.Start()
	outcome := r.run.Follow(ctx, sites, journal, witness)
	if reading, measured := meter.Stop(); measured {
		outcome.Actual.Energy = reading.Joules
		outcome.Meter = reading.Source
	}
	w.keepListings()
	// A VM that is left on costs money, so a script must be able to tell.
	if err := closeSites(); errors.Is(err, fleet.ErrNotStopped) {
		outcome.Failures = append(outcome.Failures, err)
		if outcome.Status == engine.StatusDone {
			outcome.Status = engine.StatusFailed
		}
	} else if err != nil {
		witness.Notice("a site did not shut down cleanly: " + err.Error())
	}
	outcome.Recount()
	w.checkInPlace(ctx, outcome, journal)
	w.checkFolder(ctx, outcome, witness.journal)
	r.conclude(outcome)
	if w.Rest != nil {
		if err := r.saveRecord(); err != nil {
			witness.Notice("this run's timeline could not be kept: " + err.Error())
		}
	}
	witness.journal.Report(string(outcome.Status), witness.last)
	if err := witness.journal.Close(); err != nil {
		witness.Notice("the end of this run could not be recorded: " + err.Error())
	}
	return outcome, nil
}

// checkFolder fails a run whose files no longer agree, because something changed one while it went on.
func (w *Work) checkFolder(ctx context.Context, outcome *engine.Outcome, journal *state.Journal) {
	if outcome.Status != engine.StatusDone || outcome.Placements == nil && outcome.Hops == nil {
		return
	}
	changed := w.ledger.Changed(ctx)
	for _, f := range w.ledger.Files {
		if f.Unsaved() {
			journal.Saw(f.Name, f.Seen)
		}
	}
	if changed == nil {
		return
	}
	which := strconv.Quote(changed[0])
	if len(changed) > 1 {
		which += fmt.Sprintf(" and %d more", len(changed)-1)
	}
	outcome.Status = engine.StatusFailed
	outcome.Published = nil
	outcome.Failures = append(outcome.Failures,
		fmt.Errorf("%s changed during the run; run again to bring the results up to date", which))
}

func newFleet(s *state.State, cfg fleet.Config) (_ *fleet.Fleet, err error) {
	cfg.Project, err = s.Project()
	if err != nil {
		return nil, err
	}
	cfg.StateDir = s.Dir()
	sites, err := fleet.New(cfg)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Dir(), err)
	}
	return sites, nil
}

// reportEvery is the seconds between records of progress, which is how stale status can be.
const reportEvery = 0.5

// witness passes on what the engine and the fleet say, one at a time, and records progress.
type witness struct {
	observer engine.Observer
	journal  *state.Journal
	last     state.Progress
	due      float64
	mu       sync.Mutex
}

func (w *witness) Notice(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observer.Notice(text)
}

func (w *witness) Progress(s engine.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observer.Progress(s)
	w.last.Tasks = s.Tasks
	w.last.Cached = s.Cached
	w.last.Left = s.Left
	w.last.Sites = w.last.Sites[:0]
	for _, site := range s.Sites {
		w.last.Sites = append(w.last.Sites, state.SiteProgress{Name: site.Name, Tasks: site.Total, Done: site.Done, Failed: site.Failed, Lost: site.Lost})
	}
	if s.Elapsed >= w.due {
		w.due = s.Elapsed + reportEvery
		w.journal.Report(state.StatusRunning, w.last)
	}
}
