//go:build linux || darwin

package device

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSweepAndPurge(t *testing.T) {
	dir := t.TempDir()
	survives := map[string]bool{
		"blobs/tmp/put-1": false, "blobs/tmp/.tierwise-ab/file": false, "work/j-1/task/out": false,
		"blobs/partial/ab": true,
	}
	for name := range survives {
		path := filepath.Join(dir, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("12345"), 0o600)))
	}
	site, err := Open(dir, worker.BasicEnv())
	check(t, err)
	defer site.Close()
	job := worker.Job{Name: "j", Script: "yes | head -n 10000; echo 12 >out", Outputs: []string{"out"}}
	result, err := site.Run(t.Context(), job)
	check(t, err)
	if got := archive.Size(dir); got != 4*5+20000+3 {
		t.Errorf("before sweeping there are %d bytes", got)
	}

	check(t, site.Sweep())
	for name, want := range survives {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("after sweeping, %s: %v", name, err)
		}
	}

	freed, err := site.Purge()
	if err != nil || freed != 5+20000+3 {
		t.Errorf("Purge = %d, %v", freed, err)
	}
	has, err := site.Files().Has(t.Context(), result.Outputs[0].Ref)
	check(t, err)
	if _, err := site.Log("j"); has || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after purging, the blob is there: %v; the log: %v", has, err)
	}
	_, err = site.Run(t.Context(), job)
	check(t, err)
}
