package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/base/awake"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// errNowhere says that no usable site holds a file that a step needs.
var errNowhere = errors.New("no site holds it any more")

// carry is one file to be moved.
type carry struct {
	file     *ledger.File
	content  store.Content
	from, to string

	took  span
	moved fleet.Moved
}

// reply is how one call for a step ended.
type reply struct {
	step *step
	took span
	err  error
	// cancelled means that the call was told to stop, so a failure is not its own.
	cancelled bool

	// carried are the moves that were made, and stuck is the one that failed.
	carried []carry
	stuck   *carry
	// absent are the files that the step's site was wrongly believed to hold.
	absent []carry
	seen   store.Observation
	// setAside is where something of the user's was moved to make way for the step's file, or "".
	setAside string
	// attempt is nil if no job was submitted or waited for.
	attempt *state.Attempt
	result  worker.Result
	adopted bool
	// slept means that this process did not run for all of the call.
	slept bool
}

// movesFor lists the files that a step's call is to move.
func (f *follower) movesFor(s *step) ([]carry, error) {
	switch {
	case s.kind == moveFile && f.ledger.Holds(s.file, s.from):
		return []carry{{file: s.file, content: *s.file.Content, from: s.from, to: s.site}}, nil
	case s.kind == moveFile, s.kind == publishFile:
		return f.fetches(s.site, s.file)
	case s.kind == runTask && s.earlier == nil:
		return f.fetches(f.placeOf(s.site), f.ledger.Reads(s.task)...)
	}
	return nil, nil
}

// launch makes one call for a step, after a delay, unless its moves could not be listed. The call
// reads nothing that the run goes on to change.
func (f *follower) launch(ctx context.Context, s *step, delay time.Duration, moves []carry, unmovable error) {
	if s.kind == startSite || s.kind == importFile || s.kind == moveFile && !f.homeward(s) {
		ctx = f.supply
	}
	ctx, s.cancel = f.contextFor(ctx, s.charge.sites...)
	r := reply{step: s, err: unmovable}
	charge := s.charge
	call := func() {}
	switch site := s.site; s.kind {
	case startSite:
		call = func() {
			r.err = f.fleet.Start(ctx, site)
			if r.err == nil && site != f.ledger.Device {
				r.err = f.journal.Use(site)
			}
		}
	case releaseSite:
		names := f.closed[site]
		delete(f.closed, site)
		if f.lost[site] != nil {
			names = nil
		}
		call = func() { r.err = f.release(ctx, site, names) }
	case readListing, moveFile:
	case importFile:
		path := f.pathOf(s.file)
		last := s.file.Seen.Observation
		call = func() { r.seen, r.err = f.fleet.Import(ctx, path, last) }
	case publishFile:
		if r.err == nil {
			content := *s.file.Content
			path := f.pathOf(s.file)
			written := s.file.Written()
			call = func() {
				done, err := f.fleet.Publish(ctx, content, path, written)
				r.seen = done.Observation
				r.setAside = done.SetAside
				r.err = err
			}
		}
	default:
		if r.err == nil {
			o := f.order(s)
			call = func() { f.attempt(ctx, o, &r) }
		}
	}
	go func() {
		if delay > 0 && r.err == nil {
			r.err = pause(ctx, f.supply, delay)
		}
		watch := awake.Start()
		for i := 0; i < len(moves) && r.err == nil; i++ {
			m := &moves[i]
			m.took.start = f.now()
			m.moved, r.err = f.fleet.Move(ctx, m.content.Ref, m.from, m.to)
			m.took.finish = f.now()
			if r.err != nil {
				r.stuck = m
			} else {
				r.carried = moves[:i+1]
			}
		}
		r.took.start = f.now()
		if r.err == nil {
			call()
		}
		r.took.finish, r.cancelled = f.now(), ctx.Err() != nil || errors.Is(r.err, errCalledOff)
		r.slept = watch.Slept()
		f.billing.end(charge)
		f.replies <- r
	}()
}

var errCalledOff = errors.New("the retry was called off")

// pause waits for a retry, unless the call or all new work is called off.
func pause(ctx, supply context.Context, delay time.Duration) error {
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
	case <-supply.Done():
	}
	return errCalledOff
}

// fetches lists the moves that bring files to a place. There are none while all goes to plan.
func (f *follower) fetches(place string, files ...*ledger.File) (moves []carry, err error) {
	for _, file := range files {
		if f.ledger.Holds(file, place) {
			continue
		}
		holders := slices.DeleteFunc(f.ledger.Holders(file), func(site string) bool { return f.lost[site] != nil })
		if len(holders) == 0 {
			return nil, fmt.Errorf("%q: %w", file.Name, errNowhere)
		}
		moves = append(moves, carry{file: file, content: *file.Content, from: holders[0], to: place})
	}
	return moves, nil
}
