package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

var errNotUp = errors.New("it is not up, and is not started just to remove files")

// Remove is store.Collector.Remove on a site that is up.
func (f *Fleet) Remove(
	ctx context.Context, site string, refs []store.Ref, minAge time.Duration,
) (spared []store.Ref, err error) {
	err = f.ifUp(ctx, site, func(ctx context.Context, c *connection) (err error) {
		spared, err = c.remove(ctx, refs, minAge)
		return err
	})
	return spared, err
}

// Collect removes all content that is not live from a site that is up, and returns it. No job may be
// running there.
func (f *Fleet) Collect(ctx context.Context, site string, live map[store.Hash]bool) (removed []store.Ref, err error) {
	err = f.ifUp(ctx, site, func(ctx context.Context, c *connection) error {
		held, err := c.collector.List(ctx)
		if err != nil {
			return err
		}
		dead := slices.DeleteFunc(held, func(ref store.Ref) bool { return live[ref.Hash] })
		if _, err := c.remove(ctx, dead, 0); err != nil {
			return err
		}
		removed = dead
		return nil
	})
	return removed, err
}

func (c *connection) remove(ctx context.Context, refs []store.Ref, minAge time.Duration) ([]store.Ref, error) {
	if len(refs) == 0 {
		return nil, nil
	}
	defer c.registered.remove(refs)
	return c.collector.Remove(ctx, refs, minAge)
}

// IsUp reports whether a call to a site would find it connected.
func (f *Fleet) IsUp(site string) bool {
	l := f.links.byName[site]
	return l != nil && l.connection() != nil
}

// ifUp is call over the connection that is open. It never reconnects, since that might start a VM.
func (f *Fleet) ifUp(ctx context.Context, site string, do func(context.Context, *connection) error) error {
	ctx, leave, err := f.calls.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	l, err := f.links.get(site)
	if err != nil {
		return err
	}
	if l.spec.IsDevice() {
		return l.with(ctx, func(c *connection) error { return at(site, do(ctx, c)) })
	}
	c := l.useIfUp()
	if c == nil {
		return at(site, errNotUp)
	}
	defer c.calls.done()
	return at(site, do(ctx, c))
}

// useIfUp returns the site's connection, on which the caller must call calls.done, or nil.
func (l *link) useIfUp() *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil {
		l.current.calls.add()
	}
	return l.current
}
