package fleet

import (
	"context"
	"fmt"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failpoint"
	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/fleet/power"
	"github.com/tierwise/tierwise/platform"
)

// link is the way to one site, over however many connections it takes.
type link struct {
	spec  *platform.Site
	power *power.Switch

	mu sync.Mutex
	// current is nil while the site is not up.
	current *member
	// start is set while the site is being brought up, or turned off.
	start *start
	// reached means that the site has been up, and missed that the user last heard otherwise.
	reached, missed bool
	// unhalted is the context that untilHalt gives out, or nil.
	unhalted    context.Context
	endUnhalted context.CancelFunc
}

// start is one spell of trying to bring a site up. Its error is set when done closes.
type start struct {
	done chan struct{}
	err  error
	// waiters are the calls that want the site up.
	waiters users
	// cancel is nil if the site is being turned off. abandoned means that it has been called.
	cancel    context.CancelFunc
	abandoned bool
}

// abandon gives up trying. The caller holds the link's lock.
func (s *start) abandon() {
	if s.cancel != nil {
		s.abandoned = true
		s.cancel()
	}
}

// await returns nil if the site is up, or is to be tried afresh.
func (s *start) await(ctx context.Context) error {
	defer s.waiters.Done()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.done:
	}
	if s.abandoned {
		return nil
	}
	return s.err
}

func (f *Fleet) link(site string) (*link, error) {
	if l := f.links[site]; l != nil {
		return l, nil
	}
	return nil, fmt.Errorf("the platform has no site %q", site)
}

// acquire returns the site's member, on which the caller must call users.Done. Callers that ask at
// once share one start, and so one connection.
func (f *Fleet) acquire(ctx context.Context, l *link) (*member, error) {
	if m := l.member(); m != nil && (m.ended() || l.power.CutOff()) {
		f.lose(l, m)
	}
	// A call that has been cancelled must not turn a VM on.
	for ctx.Err() == nil {
		m, s, err := f.memberOrStart(l)
		if s == nil {
			return m, err
		}
		if err := s.await(ctx); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

func (l *link) member() *member {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (f *Fleet) memberOrStart(l *link) (*member, *start, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil {
		l.current.users.add()
		return l.current, nil, nil
	}
	if l.start == nil {
		ctx, leave, err := f.starts.Enter(context.Background())
		if err != nil {
			return nil, nil, err
		}
		ctx, cancel := context.WithCancel(ctx)
		l.start = &start{done: make(chan struct{}), cancel: cancel}
		go func(s *start, reached bool) {
			defer leave()
			defer cancel()
			defer close(s.done)
			var m *member
			m, s.err = f.connect(ctx, l, reached)
			if back := l.settle(m); back {
				f.notice("%s is back", l.spec.Name)
			}
		}(l.start, l.reached)
	}
	l.start.waiters.add()
	return nil, l.start, nil
}

// settle ends a start. It forgets a failure, so that a later call tries afresh.
func (l *link) settle(m *member) (back bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.start, l.current = nil, m
	if m != nil {
		back = l.missed
		l.reached = true
		l.missed = false
	}
	return back
}

// connect opens a site, and tries again for as long as its failures may pass.
func (f *Fleet) connect(ctx context.Context, l *link, reached bool) (*member, error) {
	spec, limit := l.spec, f.cfg.Patience
	started, err := l.power.On(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("starting site %q: %w", spec.Name, err)
	case started:
		limit = max(limit, bootPatience(spec))
		f.notice("waiting up to "+limit.String()+" for %s to come up", spec.Name)
	case !reached:
		limit = min(limit, firstPatience)
	}
	p := newPatience(limit)
	defer p.end()
	for {
		m, err := f.open(ctx, spec)
		switch {
		case err == nil:
			failpoint.Step("reached a site")
			return m, nil
		case !unreachable(err):
			return nil, fmt.Errorf("starting site %q: %w", spec.Name, err)
		case p.again(ctx):
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		default:
			return nil, p.lost(spec.Name, err)
		}
	}
}

// unreachable reports whether err is of one failed try. A verdict of the fleet's names its site.
func unreachable(err error) bool {
	return failure.KindOf(err) == failure.Lost && failure.LostSite(err) == ""
}

// lose retires a member that no longer answers.
func (f *Fleet) lose(l *link, m *member) {
	if l.release(m, true) {
		f.notice("lost the link to %s; reconnecting", l.spec.Name)
		f.retired.Go(func() {
			// Calls that a function has already taken may yet succeed.
			if busy := m.users.busy(); busy != nil {
				<-busy
			}
			_ = m.close()
		})
	}
}

// release reports whether m was the current member, which the caller must then close.
func (l *link) release(m *member, missed bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m == nil || l.current != m {
		return false
	}
	l.current, l.missed = nil, missed
	return true
}

// hangUp closes a site, which the next call then brings up again.
func (l *link) hangUp() error {
	if m := l.member(); l.release(m, false) {
		return m.close()
	}
	return nil
}

func (f *Fleet) notice(format, site string) {
	if f.cfg.Notice != nil {
		f.cfg.Notice(fmt.Sprintf(format, site))
	}
}
