package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/platform"
)

// steadySpell is how long a connection must have served a call for its break to be a new outage,
// and not more of the last.
const steadySpell = time.Second

// with calls do on a site, and again on a new connection whenever the site turns out to have been
// out of reach. So do must be harmless to repeat.
func (f *Fleet) with(ctx context.Context, site string, do func(*member) error) error {
	l, err := f.link(site)
	if err != nil {
		return err
	}
	// A site that lets us in and then fails every time must run out of patience too.
	var outage *patience
	defer func() { outage.end() }()
	for {
		m, err := f.acquire(ctx, l)
		if err != nil {
			return err
		}
		began := time.Now()
		err = do(m)
		served := time.Since(began)
		broken := err != nil && m.brokeOn(ctx, err)
		if broken {
			f.lose(l, m)
		}
		m.users.Done()
		if !broken {
			return err
		}
		if outage == nil || served > steadySpell && m.spec.Kind != platform.Function {
			outage.end()
			outage = newPatience(f.cfg.Patience)
		}
		if !outage.again(ctx) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return outage.lost(site, err)
		}
	}
}

// nothing is a blob to ask a site about, to see whether it answers.
var nothing = store.Ref{Hash: store.Hash(strings.Repeat("0", 64))}

// brokeOn reports whether a call's error came of this member's being out of reach. The error alone
// cannot tell, since a move has two ends.
func (m *member) brokeOn(ctx context.Context, err error) bool {
	switch {
	case m.spec.Kind == platform.Device, ctx.Err() != nil:
		return false
	case m.spec.Kind == platform.Function, m.spec.Reach.S3 != nil:
		// These have no connection of their own, and their errors say when they are out of reach.
		return unreachable(err)
	}
	return failure.KindOf(err) == "" && m.silent(ctx)
}

// silent asks a VM or a store a question, and reports whether it failed to answer.
func (m *member) silent(ctx context.Context) bool {
	_, err := m.files.Has(ctx, nothing)
	if m.spec.Reach.S3 != nil {
		return unreachable(err)
	}
	_, answered := errors.AsType[*wire.Error](err)
	return err != nil && !answered && ctx.Err() == nil
}

// call is with for a method of the fleet: Close cuts it short, and its error names the site.
func (f *Fleet) call(ctx context.Context, site string, do func(context.Context, *member) error) error {
	ctx, leave, err := f.calls.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return f.with(ctx, site, func(m *member) error { return at(site, do(ctx, m)) })
}

func at(site string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("site %q: %w", site, err)
}
