// Package spool keeps a VM's jobs in a folder, so that any worker there can wait for, cancel or
// report a job that another one began. It needs no daemon: a job is running while its lock is held.
package spool

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/worker"
)

// deadLife is how long the name of a job that died with its worker stays used up.
const deadLife = 7 * 24 * time.Hour

// Spool is one process's view of the folder. Names must be those of valid jobs.
type Spool struct {
	dir     string
	running sync.WaitGroup

	mu sync.Mutex
	// own holds this process's jobs while they run, and afterwards those whose record it could not
	// write.
	own map[string]*job
}

type job struct {
	stop context.CancelFunc
	// ended closes when record is set, which it is not for a job that was stopped.
	ended  chan struct{}
	record *Record
}

// New returns the spool in dir, which must exist by the time that it is used.
func New(dir string) *Spool { return &Spool{dir: dir, own: map[string]*job{}} }

func (s *Spool) entry(name string) entry { return entry{dir: s.dir, name: name} }

func (s *Spool) ownJob(name string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.own[name]
}

func (s *Spool) disown(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.own, name)
}

// Submit begins a job in the background, unless its name is used up. The job goes on until it is
// cancelled or life ends.
func (s *Spool) Submit(life context.Context, name string, run func(context.Context) (worker.Result, error)) error {
	e := s.entry(name)
	held, err := e.claim(life)
	if held == nil {
		return err
	}
	ctx, stop := context.WithCancel(life)
	j := &job{stop: stop, ended: make(chan struct{})}
	s.mu.Lock()
	s.own[name] = j
	s.mu.Unlock()
	go stopWhenVoid(ctx, e, stop)
	s.running.Go(func() {
		defer close(j.ended)
		defer func() { _ = held.Unlock() }()
		defer stop()
		result, err := run(ctx)
		stopped := err != nil && ctx.Err() != nil && failure.KindOf(err) != failure.Unstopped
		if !stopped {
			j.record = new(NewRecord(result, err))
			if err := e.write(*j.record); err != nil {
				return // the record stays in memory
			}
		}
		s.disown(name)
	})
	return nil
}

// stopWhenVoid is how a job hears that another process has cancelled it.
func stopWhenVoid(ctx context.Context, e entry, stop func()) {
	ticker := time.NewTicker(4 * pollInterval)
	defer ticker.Stop()
	for !e.has(void) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
	stop()
}

// Await is site.Durable's Adopt.
func (s *Spool) Await(ctx context.Context, name string) (worker.Result, error) {
	if j := s.ownJob(name); j != nil {
		select {
		case <-ctx.Done():
			return noResult, ctx.Err()
		case <-j.ended:
		}
		if j.record != nil {
			return j.record.Outcome()
		}
	}
	e := s.entry(name)
	release, err := e.hold(ctx)
	if err != nil {
		return noResult, err
	}
	defer release()
	return e.outcome()
}

// Cancel is that of site.Durable.
func (s *Spool) Cancel(ctx context.Context, name string) error {
	e := s.entry(name)
	err := e.mark(void)
	if j := s.ownJob(name); j != nil {
		j.stop()
		<-j.ended
		s.disown(name)
		if err != nil {
			// The disk is too full for the mark. The job has stopped, and its name stays used up.
			return e.remove(result)
		}
	}
	if err != nil {
		return err
	}
	release, err := e.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	if _, err := e.recorded(); failure.KindOf(err) == failure.Unstopped {
		return err
	}
	return e.remove(result, begun)
}

// Forget drops the record of a job that has ended, and leaves one that is running alone.
func (s *Spool) Forget(name string) error {
	e := s.entry(name)
	if !e.has(result) {
		return nil
	}
	if err := e.mark(void); err != nil {
		return err
	}
	return e.remove(result, begun)
}

// CancelAll cancels every job that is running, in whichever process.
func (s *Spool) CancelAll(ctx context.Context) error {
	names, err := s.names()
	if err != nil {
		return err
	}
	var live []string
	for _, name := range names {
		if e := s.entry(name); e.has(begun) && !e.has(result) {
			// All are told before any is waited for. Cancel reports a mark that cannot be made.
			_ = e.mark(void)
			live = append(live, name)
		}
	}
	for _, name := range live {
		err = errors.Join(err, s.Cancel(ctx, name))
	}
	return err
}

// Wait returns when this process's jobs have ended. No Submit may be in progress.
func (s *Spool) Wait() { s.running.Wait() }

// Sweep removes all but results and the names of jobs that died lately. It is for a process that
// has the folder to itself: then no session is left by which a late submission could come.
func (s *Spool) Sweep() error {
	names, err := s.names()
	for _, name := range names {
		e := s.entry(name)
		info, unbegun := os.Stat(e.path(begun))
		if unbegun != nil || e.has(void) || !e.has(result) && time.Since(info.ModTime()) > deadLife {
			err = errors.Join(err, e.remove(result, draft, begun, void, lock))
		}
	}
	return err
}

func (s *Spool) names() ([]string, error) {
	files, err := os.ReadDir(s.dir)
	var names []string
	for _, file := range files {
		// Sorting puts the files of one job together.
		name := strings.TrimSuffix(file.Name(), filepath.Ext(file.Name()))
		if len(names) == 0 || names[len(names)-1] != name {
			names = append(names, name)
		}
	}
	return names, err
}
