package peer

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/httpstore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refOf(t *testing.T, body string) store.Ref {
	t.Helper()
	ref, err := store.Sum(t.Context(), strings.NewReader(body))
	check(t, err)
	return ref
}

// serverOf returns a server before a store of the given blobs.
func serverOf(t *testing.T, bodies ...string) *Server {
	t.Helper()
	blobs, err := store.OpenFolder(t.TempDir())
	check(t, err)
	for _, body := range bodies {
		check(t, blobs.Put(t.Context(), refOf(t, body), strings.NewReader(body)))
	}
	mux := http.NewServeMux()
	httpstore.MountBlobs(mux, blobs)
	return NewServer(mux)
}

func issue(t *testing.T, d *Server, body string, access Access) (Pass, func()) {
	t.Helper()
	pass, revoke, err := d.Grant(Loopback, refOf(t, body), access)
	check(t, err)
	t.Cleanup(revoke)
	return pass, revoke
}

func dial(t *testing.T, pass Pass) httpstore.Blobs {
	t.Helper()
	conn, err := Dial(t.Context(), pass)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn.Blobs()
}

func read(t *testing.T, from store.Store, body string) error {
	t.Helper()
	blob, err := from.Get(t.Context(), refOf(t, body))
	if err != nil {
		return err
	}
	defer blob.Close()
	_, err = io.Copy(io.Discard, blob)
	return err
}

func TestGrantAllowsOneThingWithOneBlob(t *testing.T) {
	d := serverOf(t, "one", "two")
	write := func(to store.Store, body string) error {
		return to.Put(t.Context(), refOf(t, body), strings.NewReader(body))
	}
	reading, _ := issue(t, d, "one", Read)
	writing, _ := issue(t, d, "new", Write)
	revoked, revoke := issue(t, d, "two", Read)
	revoke()
	none, wrong := reading, reading
	none.Grant, wrong.Grant = "", strings.ToLower(reading.Grant)

	check(t, errors.Join(read(t, dial(t, reading), "one"), write(dial(t, writing), "new")))
	for name, err := range map[string]error{
		"no grant":             read(t, dial(t, none), "one"),
		"wrong grant":          read(t, dial(t, wrong), "one"),
		"revoked grant":        read(t, dial(t, revoked), "two"),
		"reading another blob": read(t, dial(t, reading), "two"),
		"writing another blob": write(dial(t, writing), "old"),
		"writing with a read":  write(dial(t, reading), "one"),
		"reading with a write": read(t, dial(t, writing), "new"),
		"writing a larger size": dial(t, writing).Put(t.Context(), store.Ref{Hash: refOf(t, "new").Hash, Size: 4},
			strings.NewReader("news")),
	} {
		if wire.KindOf(err) != wire.Denied {
			t.Errorf("%s: got %v, want it denied", name, err)
		}
	}
}

func TestServerWithAnotherKeyIsToldNothing(t *testing.T) {
	var requests atomic.Int32
	other := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	other.EnableHTTP2 = true
	other.StartTLS()
	defer other.Close()
	pass, _ := issue(t, serverOf(t, "one"), "one", Read)
	right := pass.Addresses

	pass.Addresses = []string{other.Listener.Addr().String()}
	_, err := Dial(t.Context(), pass)
	if err == nil || !strings.Contains(err.Error(), errWrongServer.Error()) {
		t.Errorf("Dial = %v", err)
	}
	pass.Addresses = append(pass.Addresses, right...)
	check(t, read(t, dial(t, pass), "one"))
	other.Close()
	if requests.Load() != 0 {
		t.Error("the wrong guess got a request")
	}
}

func TestServerShutsWithItsLastGrantAndReopensWithANewKey(t *testing.T) {
	d := serverOf(t, "one")
	_, revokeFirst := issue(t, d, "one", Read)
	old, revokeLast := issue(t, d, "one", Read)
	revokeFirst()
	check(t, read(t, dial(t, old), "one"))
	revokeLast()

	fresh, revoke, err := d.Grant(old.Addresses[0], refOf(t, "one"), Read)
	check(t, err)
	defer revoke()
	if !slices.Equal(fresh.Addresses, old.Addresses) {
		t.Errorf("asked for %v, and got %v", old.Addresses, fresh.Addresses)
	}
	check(t, read(t, dial(t, fresh), "one"))
	if _, err := Dial(t.Context(), old); err == nil {
		t.Error("the old key is still in use")
	}
}

func TestPortInUseIsReported(t *testing.T) {
	taken, err := net.Listen("tcp", Loopback+":0")
	check(t, err)
	defer taken.Close()
	_, _, err = serverOf(t).Grant(taken.Addr().String(), refOf(t, ""), Read)
	if err == nil || !strings.Contains(err.Error(), taken.Addr().String()) {
		t.Errorf("Grant = %v", err)
	}
}

func TestAddressIsAHostWithOrWithoutAPort(t *testing.T) {
	for address, want := range map[string]string{
		"": " 0", "big": "big 0", "big:70": "big 70", ":70": " 70", "::1": "::1 0", "[::1]": "::1 0",
		"[::1]:70": "::1 70",
		"big:":     "bad", "big:70000": "bad", "big:http": "bad", "http://big": "bad", "me@big": "bad",
	} {
		host, port, err := SplitAddress(address)
		got := fmt.Sprint(host, " ", port)
		if err != nil {
			got = "bad"
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", address, got, want)
		}
	}
}

func TestBindingsAreNoWiderThanTheAddressNeeds(t *testing.T) {
	var interfaces []netip.Addr
	for _, ip := range []string{"127.0.0.1", "192.0.2.1", "fe80::1", "192.0.2.2"} {
		interfaces = append(interfaces, netip.MustParseAddr(ip))
	}
	own := ownAddresses("198.51.100.1 50000 192.0.2.2 22", interfaces)
	const all = "[192.0.2.2 192.0.2.1]"
	for host, want := range map[string]string{
		"": all, "big": all, "203.0.113.1": all, "192.0.2.1": "[192.0.2.1]", Loopback: "[127.0.0.1]",
		"localhost": "[127.0.0.1]",
	} {
		if got := fmt.Sprint(bindings(host, own)); got != want {
			t.Errorf("for %q it binds %s, want %s", host, got, want)
		}
	}
}
