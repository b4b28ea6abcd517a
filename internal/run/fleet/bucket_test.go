package fleet_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
)

func TestVMsExchangeFilesWithABucketThemselves(t *testing.T) {
	reach := minio.Start(t)
	f := sitetest.NewFleet(t, t.TempDir(), sitetest.S3(reach), sitetest.Local("a", platform.VM),
		sitetest.Local("b", platform.VM))
	job := worker.Job{Name: "make", Script: "head -c 2000000 /dev/urandom >out", Outputs: []string{"out"}}
	made, err := f.Run(t.Context(), "a", job)
	check(t, err)
	ref := made.Outputs[0].Ref
	for _, hop := range [][2]string{{"a", "store"}, {"store", "b"}} {
		moved, err := f.Move(t.Context(), ref, hop[0], hop[1])
		if err != nil || !moved.Sent || moved.Relayed {
			t.Fatalf("%v: Move = %+v, %v", hop, moved, err)
		}
	}
	if has, err := f.Has(t.Context(), "b", ref); !has || err != nil {
		t.Errorf("Has = %v, %v", has, err)
	}
	if keys := minio.Keys(t, reach); len(keys) != 1 || keys[0] != "tests/default/blobs/"+string(ref.Hash) {
		t.Errorf("the bucket holds %v", keys)
	}
}

func TestBucketOutOfReachIsLostAndComesBack(t *testing.T) {
	reach := minio.Start(t)
	target, err := url.Parse(reach.Endpoint)
	check(t, err)
	var down atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	reach.Endpoint = proxy.URL
	cfg := fleet.Config{StateDir: t.TempDir(), Patience: 200 * time.Millisecond}
	f := sitetest.NewFleetWith(t, cfg, sitetest.S3(reach), sitetest.Local("fn", platform.Function))
	run := func() error {
		_, err := f.Run(t.Context(), "fn", worker.Job{Name: "j", Script: "echo >out", Outputs: []string{"out"}})
		return err
	}
	check(t, run())
	down.Store(true)
	err = run()
	if failure.KindOf(err) != failure.Vanished {
		t.Errorf("the first call gave %v", err)
	}
	err = run()
	if failure.LostSite(err) != "store" {
		t.Errorf("the second call gave %v", err)
	}
	down.Store(false)
	check(t, run())
}

// Each of these is refused before any connection is made.
func TestFunctionsThatCouldNotWork(t *testing.T) {
	minio.SetEnv(t)
	t.Setenv("FUNCTION_TOKEN", "")
	local := sitetest.Local("store", platform.Store)
	near := sitetest.S3(platform.S3{Bucket: "b", AWS: platform.AWS{Endpoint: "http://127.0.0.1:9000"}})
	far := sitetest.S3(platform.S3{Bucket: "b", AWS: platform.AWS{Endpoint: "https://s3.invalid"}})
	lambda := platform.Reach{Lambda: &platform.Lambda{Name: "f", AWS: platform.AWS{Endpoint: "https://lambda.invalid"}}}
	plain := func(cleartext bool) platform.Reach {
		return platform.Reach{
			HTTP: &platform.HTTP{URL: "http://fn.invalid", TokenEnv: "FUNCTION_TOKEN", Cleartext: cleartext},
		}
	}
	for _, c := range []struct {
		reach platform.Reach
		store platform.Site
		cause string
	}{
		{lambda, local, `the store "store" is local`},
		{lambda, near, "is a loopback address"},
		{plain(false), far, "cleartext: true"},
		{plain(true), local, `the store "store" is local`},
		{plain(true), far, "FUNCTION_TOKEN is not set"},
	} {
		spec := platform.NewSite("fn", platform.Function)
		spec.Reach = c.reach
		err := sitetest.NewFleet(t, t.TempDir(), c.store, spec).Start(t.Context(), "fn")
		if !strings.Contains(fmt.Sprint(err), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}
