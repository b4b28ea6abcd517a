package sitetest

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/base/wire"
	"github.com/tierwise/tierwise/internal/site/function"
	"github.com/tierwise/tierwise/internal/test/lambdarie"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/platform"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	os.Exit(m.Run())
}

func TestDevice(t *testing.T) { Run(t, platform.NewSite("device", platform.Device)) }

func TestLocalVM(t *testing.T) { Run(t, Local("../my vm", platform.VM)) }

func TestLocalFunction(t *testing.T) { Run(t, Local("fn", platform.Function)) }

func TestHTTPFunction(t *testing.T) { runHTTPFunction(t, Options{}) }

func TestHTTPFunctionWithS3(t *testing.T) { runHTTPFunction(t, Options{Store: S3(minio.Start(t))}) }

func TestLambdaWithS3(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	dir := t.TempDir()
	reach := lambdarie.StartWith(t, self, lambdarie.Options{Dir: dir, Slots: 4})
	spec := platform.NewSite("fn", platform.Function)
	spec.Reach.Lambda = &reach
	RunWith(t, spec, Options{Store: S3(minio.Start(t)), Dirs: []string{dir}, Slots: 4})
}

func runHTTPFunction(t *testing.T, options Options) {
	const token = "the-token-of-this-test"
	t.Setenv("SITETEST_TOKEN", token)
	listener, address, err := wire.Loopback()
	check(t, err)
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- function.Serve(ctx, listener, dir, token) }()
	defer func() {
		stop()
		check(t, <-served)
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("the function kept %v (%v)", left, err)
		}
	}()
	spec := platform.NewSite("fn", platform.Function)
	spec.Reach.HTTP = &platform.HTTP{URL: address + "/", TokenEnv: "SITETEST_TOKEN"}
	RunWith(t, spec, options)
}

func TestSSH(t *testing.T) {
	reach := sshd.StartWith(t, "MaxSessions 1")
	reach.Dir = filepath.Join(reach.Dir, "it's $HOME; `a b`")
	spec := platform.NewSite("vm", platform.VM)
	spec.Reach.SSH = &reach
	Run(t, spec)
	// Five more fleets come and go, each of two purges ends a connection, and a task is run by hand twice.
	if n := sshd.Logins(reach); n > 10 {
		t.Errorf("the suite took %d connections, want one for each fleet", n)
	}
}
