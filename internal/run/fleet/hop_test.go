package fleet_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/platform"
)

// mesh is a fleet whose ssh VMs are direct, with a count of the bytes that pass the device.
type mesh struct {
	*far
	proxies []*sshd.Proxy
	blobs   map[string]string
}

func directVM(name string, reach platform.SSH, address string) platform.Site {
	s := sshVM(name, reach)
	s.Direct, s.Address = true, address
	return s
}

func newMesh(t *testing.T, sites ...platform.Site) *mesh {
	t.Helper()
	m := &mesh{far: &far{T: t}, blobs: map[string]string{}}
	for _, s := range sites {
		if s.Reach.SSH != nil {
			proxy, reach := sshd.NewProxy(t, *s.Reach.SSH)
			home := filepath.Join(reach.Dir, "projects", "default")
			t.Cleanup(func() { sitetest.AwaitNoWorker(t, home) })
			*s.Reach.SSH, m.proxies, m.blobs[s.Name] = reach, append(m.proxies, proxy), filepath.Join(home, "blobs")
		}
	}
	m.fleet = sitetest.NewFleetWith(t, fleet.Config{StateDir: t.TempDir(), Notice: m.note}, sites...)
	for _, s := range sites {
		check(t, m.fleet.Start(t.Context(), s.Name))
	}
	return m
}

func (m *mesh) carried() (bytes int64) {
	for _, p := range m.proxies {
		bytes += p.Carried()
	}
	return bytes
}

func (m *mesh) expectMove(ref store.Ref, from, to string, relayed bool) {
	m.Helper()
	before := m.carried()
	moved, err := m.fleet.Move(m.Context(), ref, from, to)
	if want := (fleet.Moved{Sent: true, Relayed: relayed}); err != nil || moved != want {
		m.Fatalf("from %s to %s: got %+v, %v; want %+v; notices: %q", from, to, moved, err, want, m.heard())
	}
	if passed := m.carried() - before; relayed && passed < ref.Size || !relayed && passed > 64<<10 {
		m.Errorf("from %s to %s, %d bytes passed the device", from, to, passed)
	}
	if to != "store" {
		m.expectSound(to, ref)
	}
}

func (m *mesh) path(site string, ref store.Ref) string {
	return filepath.Join(m.blobs[site], string(ref.Hash[:2]), string(ref.Hash))
}

func (m *mesh) partial(site string, ref store.Ref) string {
	check(m, os.MkdirAll(filepath.Join(m.blobs[site], "partial"), 0o700))
	return filepath.Join(m.blobs[site], "partial", string(ref.Hash))
}

// takenAddress is one on which no VM can listen.
func takenAddress(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func cabled(t *testing.T) (a, b *sshd.Host) {
	t.Helper()
	a, b = sshd.StartHost(t), sshd.StartHost(t)
	sshd.Join(t, a, b)
	return a, b
}

func TestVMsFindEachOtherAndListenOnlyForAHop(t *testing.T) {
	t.Parallel()
	a, b := cabled(t)
	m := newMesh(t, directVM("a", a.Reach, ""), directVM("b", b.Reach, ""))
	ref := m.big("a")
	if a.Listens(t) || b.Listens(t) {
		t.Error("a port is open before any hop")
	}
	m.expectMove(ref, "a", "b", false)
	sitetest.Eventually(t, "a port stayed open", func() bool { return !a.Listens(t) && !b.Listens(t) })
}

func TestBigFileResumesInEitherDirectionPastAFirewall(t *testing.T) {
	t.Parallel()
	a, b := cabled(t)
	a.Firewall(t, 7070)
	m := newMesh(t, directVM("a", a.Reach, ":7070"), directVM("b", b.Reach, "192.0.2.2:7070"))
	for _, hop := range []struct {
		from, to string
		target   *sshd.Host
	}{{"a", "b", b}, {"b", "a", a}} {
		ref := m.big(hop.from)
		whole, err := os.ReadFile(m.path(hop.from, ref))
		check(t, errors.Join(err, os.WriteFile(m.partial(hop.to, ref), whole[:bigSize*3/4], 0o600)))
		before := hop.target.Received(t)
		m.expectMove(ref, hop.from, hop.to, false)
		if crossed := hop.target.Received(t) - before; crossed < bigSize/4 || crossed > bigSize/2 {
			t.Errorf("%d bytes crossed for the last quarter of %d", crossed, bigSize)
		}
	}
}

func TestFirewallsOnBothSidesMeanADetour(t *testing.T) {
	t.Parallel()
	a, b := cabled(t)
	a.Firewall(t, 7070)
	b.Firewall(t, 7070)
	m := newMesh(t, directVM("a", a.Reach, ":7070"), directVM("b", b.Reach, ":7070"))
	m.expectMove(m.big("a"), "a", "b", true)
	said := strings.Join(m.heard(), "\n")
	if !strings.Contains(said, "b cannot reach a") || !strings.Contains(said, "192.0.2.2:7070: i/o timeout") {
		t.Errorf("the notices do not give the cause: %s", said)
	}
}

func TestBlockedPairIsRememberedUntilOneReconnects(t *testing.T) {
	t.Parallel()
	taken := takenAddress(t)
	m := newMesh(t, directVM("a", sshd.Start(t), taken.Addr().String()),
		directVM("b", sshd.Start(t), taken.Addr().String()))
	m.expectMove(m.big("a"), "a", "b", true)
	check(t, taken.Close())
	m.expectMove(m.big("b"), "b", "a", true)

	check(t, m.fleet.Release(t.Context(), "a"))
	m.expectMove(m.big("a"), "a", "b", false)
}

func TestFailureAtAnEndIsNotTakenForABlockedWay(t *testing.T) {
	t.Parallel()
	// Only b listens, so a pushes its files and pulls those of b.
	m := newMesh(t, directVM("a", sshd.Start(t), takenAddress(t).Addr().String()),
		directVM("b", sshd.Start(t), "127.0.0.1"))
	for _, hop := range [][2]string{{"a", "b"}, {"b", "a"}} {
		from, to := hop[0], hop[1]
		ref, before := m.big(from), m.carried()
		expectFailure := func(kind failure.Kind) {
			t.Helper()
			_, err := m.fleet.Move(t.Context(), ref, from, to)
			expectKind(t, err, kind, "")
		}
		if _, err := os.Stat("/dev/full"); err == nil {
			check(t, os.Symlink("/dev/full", m.partial(to, ref)))
			expectFailure(failure.Full)
		}
		check(t, os.WriteFile(m.path(from, ref), make([]byte, bigSize), 0o600))
		expectFailure(failure.Missing)
		if has, err := m.fleet.Has(t.Context(), from, ref); has || err != nil {
			t.Errorf("of a damaged file, Has = %v, %v", has, err)
		}
		expectFailure(failure.Missing)
		if passed := m.carried() - before; passed > 64<<10 {
			t.Errorf("a detour was tried: %d bytes passed the device", passed)
		}
		m.expectMove(m.big(from), from, to, false)
	}
}

func TestManySmallFilesCrossAtOnceByOnePort(t *testing.T) {
	t.Parallel()
	free := takenAddress(t)
	m := newMesh(t, directVM("a", sshd.Start(t), free.Addr().String()),
		directVM("b", sshd.Start(t), takenAddress(t).Addr().String()))
	check(t, free.Close())
	var tours sync.WaitGroup
	for i := range 40 {
		tours.Go(func() {
			from, to := "a", "b"
			if i%2 == 1 {
				from, to = to, from
			}
			ref := m.output(from, fmt.Sprintf("head -c %d /dev/zero >out", i))
			moved, err := m.fleet.Move(t.Context(), ref, from, to)
			if err != nil || moved != (fleet.Moved{Sent: true}) {
				t.Errorf("Move = %+v, %v", moved, err)
			}
		})
	}
	tours.Wait()
}

func TestLinkJoinsALocalVMToOneOverSSH(t *testing.T) {
	t.Parallel()
	remote := sshVM("far", sshd.Start(t))
	remote.Address = "127.0.0.1"
	f, err := fleet.New(fleet.Config{StateDir: t.TempDir(), Platform: &platform.Platform{
		Sites: []platform.Site{platform.NewSite("device", platform.Device), sitetest.Local("near", platform.VM),
			remote},
		Links: []platform.Link{{Between: [2]string{"far", "near"}}},
	}})
	check(t, err)
	defer func() { check(t, f.Close()) }()
	tour(t, f, false, "near", "far")
	tour(t, f, false, "far", "near")
}

func TestMalformedAddressIsRefusedBeforeConnecting(t *testing.T) {
	t.Parallel()
	s := sitetest.Local("vm", platform.VM)
	s.Address = "big:port"
	expectError(t, sitetest.NewFleet(t, t.TempDir(), s).Start(t.Context(), "vm"), `address: "big:port" is not a host`)
}

func s3Store(t *testing.T) (platform.Site, platform.S3) {
	t.Helper()
	bucket := minio.Start(t)
	s := platform.NewSite("store", platform.Store)
	s.Reach.S3 = &bucket
	return s, bucket
}

func TestVMsExchangeFilesWithS3Themselves(t *testing.T) {
	shared, bucket := s3Store(t)
	m := newMesh(t, shared, sshVM("a", sshd.Start(t)), sshVM("b", sshd.Start(t)))
	ref := m.big("a")
	m.expectMove(ref, "a", "store", false)

	keys := minio.Keys(t, bucket)
	if len(keys) != 1 {
		t.Fatalf("the bucket holds %q", keys)
	}
	minio.Write(t, bucket, keys[0], make([]byte, bigSize))
	// The first try finds the object damaged, and the second finds it gone.
	for range 2 {
		_, err := m.fleet.Move(t.Context(), ref, "store", "b")
		expectKind(t, err, failure.Missing, "")
	}
	m.expectMove(ref, "a", "store", false)
	m.expectMove(ref, "store", "b", false)
}

func TestVMWithNoWayToS3TakesADetour(t *testing.T) {
	shared, bucket := s3Store(t)
	m := newMesh(t, shared, sshVM("a", sshd.StartHost(t).Reach), sshVM("b", sshd.StartHost(t).Reach))
	ref := m.big("a")
	m.expectMove(ref, "a", "store", true)
	m.expectMove(ref, "store", "b", true)
	if keys := minio.Keys(t, bucket); len(keys) != 1 {
		t.Errorf("the bucket holds %q", keys)
	}
	isOfASlowUpload := func(text string) bool { return strings.HasPrefix(text, "sending the worker") }
	said := slices.DeleteFunc(m.heard(), isOfASlowUpload)
	if len(said) != 2 || slices.ContainsFunc(said, func(text string) bool {
		return !strings.Contains(text, "cannot reach store") || strings.Contains(text, "X-Amz")
	}) {
		t.Errorf("the notices were %q", said)
	}
}
