package fleet

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet/power"
	"github.com/tierwise/tierwise/internal/run/fleet/watch"
	"github.com/tierwise/tierwise/platform"
)

const (
	// bootMargin is the patience, beyond its boot, with a VM that has just been started.
	bootMargin = 3 * time.Minute
	// hangUpLimit is how long a stop waits for the VM's worker to end.
	hangUpLimit = 2 * time.Second
)

// Uptime is how long a VM has been on.
type Uptime = power.Uptime

// ErrNotStopped is in the error of Release or Close if a VM's stop command failed.
var ErrNotStopped = power.ErrNotStopped

func newPanel(cfg Config, notice func(format, site string)) *power.Controller {
	panel := &power.Controller{
		Platform: cfg.Platform, Marks: filepath.Join(cfg.StateDir, "started"), Locks: cfg.LockDir,
		Env: userEnv(cfg.Platform), Notice: notice, Watch: cfg.watchOrder(),
		// The commands may need these, and so are given them.
		Secrets: []string{os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")},
	}
	for _, s := range cfg.Platform.Sites {
		if s.Reach.HTTP != nil {
			panel.Secrets = append(panel.Secrets, os.Getenv(s.Reach.HTTP.TokenEnv))
		}
	}
	return panel
}

func (c *Config) watchOrder() watch.Config {
	return watch.Config{
		PlatformPath: c.Platform.Path, StateDir: c.StateDir, LockDir: c.LockDir,
		Executable: c.Executable, Project: c.Project, Patience: c.Patience,
	}
}

func bootPatience(spec *platform.Site) time.Duration {
	return time.Duration(math.Ceil(min(spec.Boot, (24*time.Hour).Seconds())))*time.Second + bootMargin
}

// TakeCharge makes this fleet answer for the VMs that earlier runs of the project left running, so
// that it stops them too. The caller holds the project's lock.
func (f *Fleet) TakeCharge() error { return f.panel.TakeCharge() }

// Uptime says how long this fleet has had a VM on, if that has a stop command. It never waits.
func (f *Fleet) Uptime(site string) Uptime {
	l := f.links[site]
	if l != nil {
		return l.power.Uptime()
	}
	return Uptime{}
}

// SetCutoff says when a VM is to be stopped, even with jobs running, if this process is dead or suspended.
func (f *Fleet) SetCutoff(site string, cutoff time.Time) {
	l := f.links[site]
	if l != nil {
		l.power.SetCutoff(cutoff)
	}
}

// Release says that the run has no more work for a VM. Once no call is using it, this hangs up and
// runs its stop command, which then goes on whatever becomes of ctx. A later call starts it again.
// A start that no call is waiting for is given up.
func (f *Fleet) Release(ctx context.Context, site string) error {
	l, err := f.link(site)
	if err != nil || l.spec.Kind != platform.VM {
		return err
	}
	return f.release(ctx, l.untilHalt(), l)
}

// Halt is Release for a VM whose calls have all been cancelled, when there is no time to lose. It
// does not wait for a start command to end, nor for word that a cancelled job has.
func (f *Fleet) Halt(ctx context.Context, site string) error {
	l, err := f.link(site)
	if err != nil || l.spec.Kind != platform.VM {
		return err
	}
	halted := l.untilHalt()
	l.halt()
	return f.release(ctx, halted, l)
}

// untilHalt returns a context that the next Halt ends.
func (l *link) untilHalt() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unhalted == nil {
		l.unhalted, l.endUnhalted = context.WithCancel(context.Background())
	}
	return l.unhalted
}

func (l *link) halt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unhalted != nil {
		l.endUnhalted()
		l.unhalted = nil
	}
	if l.start != nil {
		l.start.abandon()
		l.power.KillStart()
	}
}

func (f *Fleet) release(ctx, halted context.Context, l *link) error {
	ctx, leave, err := f.calls.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	for {
		m, turn, busy := l.seize()
		if busy == nil {
			return f.turnOff(halted, l, m, turn)
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// seize takes an idle link's member, if it has one, and has new calls wait for the turn to end.
// Otherwise it returns what to wait for.
func (l *link) seize() (m *member, turn *start, busy <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.start != nil {
		busy = l.start.waiters.busy()
		if busy != nil {
			return nil, nil, busy
		}
		l.start.abandon()
		return nil, nil, l.start.done
	}
	m = l.current
	if m != nil {
		busy = m.users.busy()
		if busy != nil {
			return nil, nil, busy
		}
	}
	l.current = nil
	l.start = &start{done: make(chan struct{})}
	l.reached = false
	l.missed = false
	return m, l.start, nil
}

func (f *Fleet) turnOff(halted context.Context, l *link, m *member, turn *start) error {
	defer close(turn.done)
	defer l.settle(nil)
	var closeErr error
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		if m != nil {
			closeErr = m.close()
		}
	}()
	select {
	case <-closed:
	case <-halted.Done():
	case <-time.After(hangUpLimit):
	}
	stopErr := l.power.Off()
	if stopErr != nil {
		f.notice("%s", stopErr.Error())
	}
	<-closed
	return errors.Join(closeErr, stopErr)
}

// Released reports whether a VM was given up to be stopped, and has not been called on since. Its
// jobs ended with it, so it is not worth starting just to cancel or forget them.
func (f *Fleet) Released(site string) bool {
	l := f.links[site]
	return l != nil && l.power.Released()
}
