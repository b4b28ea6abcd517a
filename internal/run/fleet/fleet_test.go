package fleet_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/site/sitetest"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

func TestMain(m *testing.M) {
	sitetest.ServeIfWorker()
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func sshVM(name string, reach platform.SSH) platform.Site {
	s := platform.NewSite(name, platform.VM)
	s.Reach.SSH = &reach
	return s
}

func httpFunction(name, url, tokenEnv string) platform.Site {
	s := platform.NewSite(name, platform.Function)
	s.Reach.HTTP = &platform.HTTP{URL: url, TokenEnv: tokenEnv}
	return s
}

// tour takes a new file from the device through the stops, and reads it at the last.
func tour(t *testing.T, f *fleet.Fleet, relayed bool, stops ...string) {
	t.Helper()
	body := strings.Join(stops, " to ")
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(body), 0o644))
	content, err := f.Import(t.Context(), workflow.Location{Path: path}, store.Observation{})
	check(t, err)
	_, err = f.Move(t.Context(), content.Ref, "device", stops[0])
	check(t, err)
	// From here on the device cannot be the source.
	check(t, os.Remove(path))
	for i, to := range stops[1:] {
		moved, err := f.Move(t.Context(), content.Ref, stops[i], to)
		if want := (fleet.Moved{Sent: true, Relayed: relayed}); err != nil || moved != want {
			t.Fatalf("from %s to %s: got %+v, %v; want %+v", stops[i], to, moved, err, want)
		}
	}
	job := worker.Job{
		Name: rand.Text(), Script: "cat in",
		Inputs: []worker.File{{Path: "in", Content: store.Content{Ref: content.Ref}}},
	}
	result, err := f.Run(t.Context(), stops[len(stops)-1], job)
	if err != nil || result.Tail != body {
		t.Errorf("the file arrived as %+v, %v", result, err)
	}
}

func TestLocalSitesExchangeFilesDirectly(t *testing.T) {
	t.Parallel()
	f := sitetest.NewFleet(t, t.TempDir(), sitetest.Local("a", platform.VM), sitetest.Local("b", platform.VM))
	tour(t, f, false, "a", "store", "b")
	tour(t, f, false, "b", "a")
}

func TestSSHIsRelayedToALocalStoreAndToVMsThatAreNotDirect(t *testing.T) {
	t.Parallel()
	f := sitetest.NewFleet(t, t.TempDir(), sitetest.Local("near", platform.VM), sshVM("far", sshd.Start(t)))
	tour(t, f, true, "store", "far", "near")
	tour(t, f, true, "near", "far")
}

func TestStartsShareOneConnectionThatOutlivesTheirContext(t *testing.T) {
	t.Parallel()
	reach := sshd.Start(t)
	f := sitetest.NewFleet(t, t.TempDir(), sshVM("vm", reach))
	ctx, cancel := context.WithCancel(t.Context())
	var starts sync.WaitGroup
	for range 20 {
		starts.Go(func() {
			if err := f.Start(ctx, "vm"); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	cancel()
	_, err := f.Run(t.Context(), "vm", worker.Job{Name: "after", Script: "true"})
	check(t, err)
	if n := sshd.Logins(reach); n != 1 {
		t.Errorf("%d connections were made", n)
	}
}

func TestUnusableSitesSayWhy(t *testing.T) {
	t.Setenv("FLEET_TOKEN", "secret")
	t.Setenv("FLEET_UNSET", "")
	f := sitetest.NewFleet(t, t.TempDir(),
		platform.NewSite("paper", platform.VM),
		httpFunction("clear", "http://function.invalid", "FLEET_TOKEN"),
		httpFunction("far", "https://function.invalid", "FLEET_TOKEN"),
		httpFunction("tokenless", "http://127.0.0.1:1", "FLEET_UNSET"),
		httpFunction("password", "https://me:secret@127.0.0.1:1", "FLEET_TOKEN"),
	)
	for site, want := range map[string]string{
		"nowhere":   `no site "nowhere"`,
		"paper":     "give it ssh, slurm or local: true",
		"clear":     "clear text",
		"far":       "only a function on this machine can reach it",
		"tokenless": "FLEET_UNSET is not set",
		"password":  "must not hold a user or password",
	} {
		err := f.Start(t.Context(), site)
		expectError(t, err, want)
		expectKind(t, err, "", "")
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the error shows a secret: %v", err)
		}
	}
	result, err := f.Run(t.Context(), "device", worker.Job{Name: "env", Script: `echo "[$FLEET_TOKEN]"`})
	if err != nil || result.Tail != "[]\n" {
		t.Errorf("a task on the device saw a function's token: %+v, %v", result, err)
	}
}

func TestFailedStartIsTriedAgain(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	f := sitetest.NewFleet(t, state, sitetest.Local("vm", platform.VM))
	obstacle := filepath.Join(state, "sites")
	check(t, os.WriteFile(obstacle, nil, 0o644))
	expectError(t, f.Start(t.Context(), "vm"), "not a directory")
	check(t, os.Remove(obstacle))
	check(t, f.Start(t.Context(), "vm"))
}

// BenchmarkTrivialTask is the device's overhead on a task, publishing included.
func BenchmarkTrivialTask(b *testing.B) {
	dir := b.TempDir()
	f := sitetest.NewFleet(b, filepath.Join(dir, ".tierwise"))
	for i := 0; b.Loop(); i++ {
		job := worker.Job{Name: "touch", Script: "touch out", Outputs: []string{"out"}}
		result, err := f.Run(b.Context(), "device", job)
		check(b, err)
		name := workflow.Location{Path: filepath.Join(dir, fmt.Sprint(i))}
		_, err = f.Publish(b.Context(), result.Outputs[0], name, store.Observation{})
		check(b, err)
	}
}
