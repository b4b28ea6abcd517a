// Package lambdarie runs a function under AWS's Lambda runtime interface emulator for a test.
package lambdarie

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/tierwise/tierwise/internal/test/daemon"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// payloadLimit is what AWS allows a request, which the emulator does not check.
const payloadLimit = 6 << 20

// Options are a function's settings. The zero value is ready to use.
type Options struct {
	// Slots is how many calls may run at once; 0 means 16.
	Slots int
	// Timeout is the function's, in seconds; 0 means 300.
	Timeout int
	// Dir holds a folder for each slot, which stands in for its /tmp; "" means a new one.
	Dir string
}

// Start serves the program at bootstrap as a Lambda function on 127.0.0.1 until the test ends. It
// calls minio.SetEnv, so that a client has keys.
func Start(t testing.TB, bootstrap string) platform.Lambda {
	t.Helper()
	return StartWith(t, bootstrap, Options{})
}

// StartWith is Start with settings.
func StartWith(t testing.TB, bootstrap string, options Options) platform.Lambda {
	t.Helper()
	d := &dispatcher{t: t, emulator: testenv.Program(t, "aws-lambda-rie"), bootstrap: bootstrap, Options: options}
	minio.SetEnv(t)
	d.Slots = cmp.Or(d.Slots, 16)
	d.Timeout = cmp.Or(d.Timeout, 300)
	if d.Dir == "" {
		d.Dir = t.TempDir()
	}
	for i := range d.Slots {
		d.all = append(d.all, &slot{dir: filepath.Join(d.Dir, fmt.Sprint("slot-", i))})
	}
	server := httptest.NewServer(d)
	t.Cleanup(func() {
		d.stop()
		server.Close()
	})
	return platform.Lambda{Name: "function", AWS: platform.AWS{Region: minio.Region, Endpoint: server.URL}}
}

// dispatcher gives each call an emulator of its own, since a second call at once crashes one.
type dispatcher struct {
	Options
	t                   testing.TB
	emulator, bootstrap string

	mu      sync.Mutex
	all     []*slot
	stopped bool
}

// slot is an emulator, started on first use.
type slot struct {
	dir     string
	busy    bool
	address string
	daemon  *daemon.Daemon
}

func (d *dispatcher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength > payloadLimit {
		_, _ = io.Copy(io.Discard, r.Body)
		refuse(w, http.StatusRequestEntityTooLarge, "RequestTooLargeException")
		return
	}
	s, err := d.take()
	switch {
	case err != nil:
		d.t.Error(err)
		refuse(w, http.StatusInternalServerError, "ServiceException")
	case s == nil:
		refuse(w, http.StatusTooManyRequests, "TooManyRequestsException")
	default:
		// As on AWS, a call goes on when its caller has gone.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		answer := httptest.NewRecorder()
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.address})
		proxy.ServeHTTP(answer, r.WithContext(ctx))
		// The slot is free before the caller can ask for another.
		d.mu.Lock()
		s.busy = false
		d.mu.Unlock()
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Amzn-Errortype", code)
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"message":%q}`, http.StatusText(status))
}

// take returns a running emulator, or nil if all are busy.
func (d *dispatcher) take() (_ *slot, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.all {
		if s.busy || d.stopped {
			continue
		}
		// Another process can take a free port before the emulator does.
		for tries := 0; s.daemon == nil && tries < 3; tries++ {
			err = d.start(s)
		}
		s.busy = err == nil
		return s, err
	}
	return nil, nil
}

func (d *dispatcher) start(s *slot) (err error) {
	s.address, err = daemon.FreeAddress()
	if err != nil {
		return err
	}
	runtimeAPI, err := daemon.FreeAddress()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	cmd := exec.Command(d.emulator, "--runtime-interface-emulator-address", s.address,
		"--runtime-api-address", runtimeAPI, d.bootstrap)
	cmd.Dir = filepath.Dir(d.bootstrap)
	// The keys stand for those of the function's role.
	cmd.Env = append(minio.Env(), "PATH="+os.Getenv("PATH"), "TIERWISE_LAMBDA_TMP="+s.dir,
		"AWS_LAMBDA_FUNCTION_TIMEOUT="+strconv.Itoa(d.Timeout))
	ready := func() bool { return daemon.Listening(s.address) && daemon.Listening(runtimeAPI) }
	s.daemon, err = daemon.Start(cmd, ready)
	return err
}

func (d *dispatcher) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopped = true
	var stopping sync.WaitGroup
	for _, s := range d.all {
		if s.daemon != nil {
			stopping.Go(s.daemon.Stop)
		}
	}
	stopping.Wait()
}
