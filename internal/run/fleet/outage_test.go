package fleet_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
)

// brisk is the most patience at which a stall is noticed as soon as it can be.
const brisk = 12 * time.Second

// far is an ssh VM named "vm" behind a proxy, beside a local one named "near".
type far struct {
	*testing.T
	state string
	reach platform.SSH
	proxy *sshd.Proxy
	fleet *fleet.Fleet

	mu      sync.Mutex
	notices []string
}

func newFar(t *testing.T, patience time.Duration, settings ...string) *far {
	t.Helper()
	v := &far{T: t, state: t.TempDir()}
	direct := sshd.StartWith(t, settings...)
	t.Cleanup(func() { sitetest.AwaitNoWorker(t, v.home()) })
	v.proxy, v.reach = sshd.NewProxy(t, direct)
	v.fleet = v.newFleet(patience)
	check(t, v.fleet.Start(t.Context(), "vm"))
	return v
}

func (v *far) home() string { return filepath.Join(v.reach.Dir, "projects", "default") }

func (v *far) newFleet(patience time.Duration) *fleet.Fleet {
	cfg := fleet.Config{StateDir: v.state, Patience: patience, Notice: v.note}
	return sitetest.NewFleetWith(v, cfg, sshVM("vm", v.reach), sitetest.Local("near", platform.VM))
}

func (v *far) note(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.notices = append(v.notices, text)
}

func (v *far) heard() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.notices)
}

func (v *far) noticed(text string) bool { return slices.Contains(v.heard(), text) }

func (v *far) awaitNotice(text string) {
	v.Helper()
	sitetest.Eventually(v, "no notice said: "+text, func() bool { return v.noticed(text) })
}

func (v *far) begin(ctx context.Context, name, script string) *sitetest.Call {
	return sitetest.Begin(func() (worker.Result, error) {
		return v.fleet.Run(ctx, "vm", worker.Job{Name: name, Script: script})
	})
}

const bigSize = 16 << 20

// big puts random bytes on a site, and nowhere else.
func (v *far) big(site string) store.Ref {
	v.Helper()
	return v.output(site, fmt.Sprintf("head -c %d /dev/urandom >out", bigSize))
}

// output runs a script that writes the file "out".
func (v *far) output(site, script string) store.Ref {
	v.Helper()
	job := worker.Job{Name: rand.Text(), Script: script, Outputs: []string{"out"}}
	result, err := v.fleet.Run(v.Context(), site, job)
	if err != nil || result.Failure != "" {
		v.Fatalf("making a file: %+v, %v", result, err)
	}
	return result.Outputs[0].Ref
}

// expectSound has a task read a blob, which checks its hash.
func (v *far) expectSound(site string, ref store.Ref) {
	v.Helper()
	job := worker.Job{
		Name: rand.Text(), Script: "true", Inputs: []worker.File{{Path: "in", Content: store.Content{Ref: ref}}},
	}
	_, err := v.fleet.Run(v.Context(), site, job)
	check(v, err)
}

func expectKind(t *testing.T, err error, kind failure.Kind, lostSite string) {
	t.Helper()
	if err == nil || failure.KindOf(err) != kind || failure.LostSite(err) != lostSite {
		t.Errorf("got %v, of kind %q at %q; want %q at %q", err, failure.KindOf(err), failure.LostSite(err), kind,
			lostSite)
	}
}

var breaks = map[string]func(*sshd.Proxy){"cut": (*sshd.Proxy).Cut, "stall": (*sshd.Proxy).Stall}

func TestTaskRidesOutABrokenLink(t *testing.T) {
	t.Parallel()
	for name, breakLink := range breaks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, gate := newFar(t, brisk), sitetest.NewGate(t)
			call := v.begin(t.Context(), "long", gate.Wait()+"echo done")
			gate.AwaitReached(t)
			breakLink(v.proxy)
			v.awaitNotice("lost the link to vm; reconnecting")
			v.awaitNotice("vm is back")
			gate.Open(t)
			result, err := call.Wait(t)
			if err != nil || result.Tail != "done\n" {
				t.Errorf("Run = %+v, %v", result, err)
			}
			gate.ExpectReachedOnce(t)
		})
	}
}

func TestTransferResumesOverABrokenLink(t *testing.T) {
	t.Parallel()
	for name, breakLink := range breaks {
		for _, hop := range [][2]string{{"device", "vm"}, {"vm", "device"}, {"vm", "near"}} {
			t.Run(fmt.Sprint(name, hop), func(t *testing.T) {
				t.Parallel()
				v := newFar(t, brisk)
				ref, before := v.big(hop[0]), v.proxy.Carried()
				v.proxy.After(bigSize*3/4, func() { breakLink(v.proxy) })
				moved, err := v.fleet.Move(t.Context(), ref, hop[0], hop[1])
				if err != nil || !moved.Sent {
					t.Fatalf("Move = %+v, %v", moved, err)
				}
				if carried := v.proxy.Carried() - before; carried > bigSize*3/2 || !v.noticed("vm is back") {
					t.Errorf("%d bytes crossed for a file of %d", carried, bigSize)
				}
				// The old connection now delivers what it held, to a worker that was writing the same file.
				v.proxy.Mend()
				v.expectSound(hop[1], ref)
			})
		}
	}
}

func TestTransferResumesInTheNextRun(t *testing.T) {
	t.Parallel()
	for _, hop := range [][2]string{{"device", "vm"}, {"vm", "device"}} {
		t.Run(fmt.Sprint(hop), func(t *testing.T) {
			t.Parallel()
			v := newFar(t, 0)
			ref, before := v.big(hop[0]), v.proxy.Carried()
			ctx, stop := context.WithCancel(t.Context())
			v.proxy.After(bigSize*3/4, func() { stop(); v.proxy.Cut() })
			_, err := v.fleet.Move(ctx, ref, hop[0], hop[1])
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("Move = %v", err)
			}
			check(t, v.fleet.Close())
			sitetest.AwaitNoWorker(t, v.home())

			v.fleet = v.newFleet(0)
			check(t, v.fleet.Sweep())
			_, err = v.fleet.Move(t.Context(), ref, hop[0], hop[1])
			check(t, err)
			if carried := v.proxy.Carried() - before; carried > bigSize*3/2 {
				t.Errorf("%d bytes crossed for a file of %d", carried, bigSize)
			}
			v.expectSound(hop[1], ref)
		})
	}
}

func TestSaturatedLinkIsNotTakenForASilentOne(t *testing.T) {
	t.Parallel()
	// The link is full for 7 s, and 5 s of silence would end it.
	v := newFar(t, 30*time.Second)
	ref := v.big("device")
	v.proxy.Limit(1_000_000 / 8)
	v.proxy.After(7*1_000_000/8, func() { v.proxy.Limit(0) })
	_, err := v.fleet.Move(t.Context(), ref, "device", "vm")
	check(t, err)
	if n := sshd.Logins(v.reach); n != 1 {
		t.Errorf("%d connections were made", n)
	}
}

func TestLateSubmissionDoesNotRunAJobThatWasGivenUp(t *testing.T) {
	t.Parallel()
	v, gate := newFar(t, 0), sitetest.NewGate(t)
	v.proxy.Stall()
	late := v.begin(t.Context(), "late", gate.Wait())
	next := v.newFleet(0)
	_, err := next.Adopt(t.Context(), "vm", "late")
	expectKind(t, err, failure.Vanished, "")
	check(t, next.Close())
	v.proxy.Mend()
	_, err = late.Wait(t)
	expectKind(t, err, failure.Vanished, "")
}

func TestSiteIsLostOnlyAfterPatienceAndCanComeBack(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*sshd.Proxy){"refused": (*sshd.Proxy).Refuse, "swallowed": (*sshd.Proxy).Swallow}
	for name, takeDown := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const patience = time.Second
			v, gate := newFar(t, patience), sitetest.NewGate(t)
			there, here := v.big("vm"), v.big("near")
			call := v.begin(t.Context(), "long", gate.Wait()+"echo done")
			gate.AwaitReached(t)
			began := time.Now()
			takeDown(v.proxy)
			var moves sync.WaitGroup
			moves.Go(func() {
				_, err := v.fleet.Move(t.Context(), there, "vm", "near")
				expectKind(t, err, failure.Lost, "vm")
			})
			_, err := v.fleet.Move(t.Context(), here, "near", "vm")
			expectKind(t, err, failure.Lost, "vm")
			moves.Wait()
			_, err = call.Wait(t)
			expectKind(t, err, failure.Lost, "vm")
			if waited := time.Since(began); waited < patience {
				t.Errorf("gave up after %v", waited)
			}

			gate.Open(t)
			v.proxy.Mend()
			sitetest.Eventually(t, "the site never came back", func() bool {
				return v.fleet.Start(t.Context(), "vm") == nil
			})
			result, err := v.fleet.Adopt(t.Context(), "vm", "long")
			if err != nil || result.Tail != "done\n" {
				t.Errorf("Adopt = %+v, %v", result, err)
			}
			gate.ExpectReachedOnce(t)
		})
	}
}

func TestCancelWithTheLinkDownSaysThatTheJobMayLive(t *testing.T) {
	t.Parallel()
	v, line := newFar(t, time.Second), sitetest.NewLifeline(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	call := v.begin(ctx, "long", line.Hold()+sitetest.NewGate(t).Wait())
	line.AwaitHeld(t)
	v.proxy.Refuse()
	stop()
	_, err := call.Wait(t)
	expectKind(t, err, failure.Unstopped, "")
	expectKind(t, v.fleet.Cancel(ctx, "vm", "long"), failure.Unstopped, "")
	check(t, v.fleet.Close())

	v.proxy.Mend()
	check(t, v.newFleet(0).Cancel(t.Context(), "vm", "long"))
	line.AwaitFreed(t)
}

func TestCancelReconnectsToStopItsJob(t *testing.T) {
	t.Parallel()
	v, line := newFar(t, 0), sitetest.NewLifeline(t)
	call := v.begin(t.Context(), "long", line.Hold()+sitetest.NewGate(t).Wait())
	line.AwaitHeld(t)
	v.proxy.Cut()
	check(t, v.fleet.Close())
	_, err := call.Wait(t)
	if err == nil || failure.KindOf(err) != "" {
		t.Errorf("Run = %v, want it cut short", err)
	}
	line.AwaitFreed(t)
}

func TestManyShortTasksOnAStrictServer(t *testing.T) {
	t.Parallel()
	v := newFar(t, 0, "MaxSessions 2", "MaxStartups 2")
	// These all connect at once, so that the server drops some.
	fleets := []*fleet.Fleet{v.newFleet(0), v.newFleet(0), v.newFleet(0), v.newFleet(0)}
	var tasks sync.WaitGroup
	for i := range 200 {
		tasks.Go(func() {
			job := worker.Job{Name: fmt.Sprint("task-", i), Script: fmt.Sprint("echo ", i)}
			result, err := fleets[i%len(fleets)].Run(t.Context(), "vm", job)
			if err != nil || result.Tail != fmt.Sprintln(i) {
				t.Errorf("task %d: %+v, %v", i, result, err)
			}
		})
	}
	tasks.Wait()
	if n := sshd.Logins(v.reach); n != 1+len(fleets) {
		t.Errorf("%d connections were made, want one for each fleet", n)
	}
}

func TestDamageIsToldFromABadPartial(t *testing.T) {
	t.Parallel()
	v := newFar(t, 0)
	spoilPartial := func(blobs string, ref store.Ref) {
		check(t, os.MkdirAll(filepath.Join(blobs, "partial"), 0o700))
		check(t, os.WriteFile(filepath.Join(blobs, "partial", string(ref.Hash)), []byte("not how it begins"), 0o600))
	}
	deviceBlobs := filepath.Join(v.state, "device", "blobs")
	vmBlobs := filepath.Join(v.home(), "blobs")
	cases := []struct{ from, to, source, target string }{
		{"device", "vm", deviceBlobs, vmBlobs}, {"vm", "device", vmBlobs, deviceBlobs},
	}
	for _, hop := range cases {
		ref := v.big(hop.from)
		spoilPartial(hop.target, ref)
		_, err := v.fleet.Move(t.Context(), ref, hop.from, hop.to)
		check(t, err)
		v.expectSound(hop.to, ref)

		ref = v.big(hop.from)
		spoilPartial(hop.target, ref)
		blob, err := os.OpenFile(filepath.Join(hop.source, string(ref.Hash[:2]), string(ref.Hash)), os.O_WRONLY, 0)
		check(t, err)
		_, err = io.WriteString(blob, "damaged on the disk")
		check(t, errors.Join(err, blob.Close()))
		_, err = v.fleet.Move(t.Context(), ref, hop.from, hop.to)
		expectKind(t, err, failure.Missing, "")
		for _, site := range []string{hop.from, hop.to} {
			if has, err := v.fleet.Has(t.Context(), site, ref); has || err != nil {
				t.Errorf("Has on %s = %v, %v", site, has, err)
			}
		}
	}
}

func TestFullDiskOnEitherSideLeavesNoPartial(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	v := newFar(t, 0)
	for _, hop := range [][3]string{{"device", "vm", v.home()}, {"vm", "device", filepath.Join(v.state, "device")}} {
		ref := v.big(hop[0])
		partial := filepath.Join(hop[2], "blobs", "partial", string(ref.Hash))
		check(t, errors.Join(os.MkdirAll(filepath.Dir(partial), 0o700), os.Symlink("/dev/full", partial)))
		_, err := v.fleet.Move(t.Context(), ref, hop[0], hop[1])
		expectKind(t, err, failure.Full, "")
		// This can only succeed if the partial has gone.
		_, err = v.fleet.Move(t.Context(), ref, hop[0], hop[1])
		check(t, err)
	}
}

func TestPurgeStopsTheProjectsJobsAndSparesOtherProjects(t *testing.T) {
	t.Parallel()
	v, line := newFar(t, 0), sitetest.NewLifeline(t)
	mine := v.fleet
	v.fleet = sitetest.NewFleetWith(t, fleet.Config{StateDir: t.TempDir(), Project: "other"}, sshVM("vm", v.reach))
	theirs := v.big("vm")
	call := sitetest.Begin(func() (worker.Result, error) {
		return mine.Run(t.Context(), "vm", worker.Job{Name: "long", Script: line.Hold() + "sleep 1000"})
	})
	line.AwaitHeld(t)

	_, err := v.newFleet(0).Purge(t.Context(), "vm")
	check(t, err)
	line.AwaitFreed(t)
	if result, err := call.Wait(t); err == nil {
		t.Errorf("a purged job gave %+v", result)
	}
	check(t, mine.Close())
	if _, err := os.Stat(v.home()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the project's folder is still there (%v)", err)
	}
	v.expectSound("vm", theirs)
}
