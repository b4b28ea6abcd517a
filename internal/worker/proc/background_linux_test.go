package proc

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/worker/script"
)

func TestWhichBackgroundProcessesAreAwaited(t *testing.T) {
	var guard Guard
	defer guard.Close()
	// The pause lets each become what it is to be.
	for script, awaited := range map[string]bool{
		"sleep 1000 & sleep 0.2":                    false,
		"sleep 1000 >scratch & sleep 0.2":           false,
		": >out; sleep 1000 <out & sleep 0.2":       false,
		"(sleep 1000; :) & exit 1":                  false,
		"sleep 1000 >out & sleep 0.2":               true,
		"(sleep 1000; :) &":                         true,
		"setsid sh -c 'sleep 1000; :' >/dev/null &": true,
		"cat /dev/zero >/dev/null 2>&1 & sleep 0.2": true,
	} {
		background := &Background{
			IsResult: func(path string) bool { return filepath.Base(path) == "out" },
			Idle:     600 * time.Millisecond, Limit: 300 * time.Millisecond,
		}
		got, err := guard.Run(t.Context(), Command{
			Args: []string{"-c", script}, Dir: t.TempDir(), Env: os.Environ(),
			Output: io.Discard, Background: background,
		})
		if err != nil || (got.Unfinished != "") != awaited {
			t.Errorf("%s: got %+v, %v", script, got, err)
		}
	}
}

func TestAnIdleJobIsPendingUnlessItListens(t *testing.T) {
	self, _ := inspect(os.Getpid())
	members := []process{{name: script.WatcherName}, self}
	if !hasPendingJob(members) {
		t.Error("an idle job is not awaited")
	}
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(t.TempDir(), "s")} {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		if hasPendingJob(members) {
			t.Errorf("a server on %s is awaited", network)
		}
		listener.Close()
	}
}
