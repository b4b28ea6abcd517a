//go:build linux || darwin

package worker

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker/gpu"
	"github.com/tierwise/tierwise/internal/worker/share"
)

func byHandOutput(t *testing.T, remains Remains) string {
	t.Helper()
	printed, _ := exec.CommandContext(t.Context(), "sh", remains.Script).CombinedOutput()
	return string(printed)
}

func TestKeptFoldersAreBounded(t *testing.T) {
	r := newTestRunner(t)
	r.keeping.folders = 2
	r.keeping.bytes = 1000
	fail := func(run, task, script string) Remains {
		return r.run(Job{Name: "j", Run: run, Task: task, Script: script + "; exit 1"}).Remains
	}
	exists := func(remains Remains) bool {
		_, err := os.Stat(remains.Folder)
		return err == nil
	}
	large := fail("one", "large", "seq 1000 >a")
	if next := fail("one", "next", ":"); !exists(large) || next.NotKept == "" {
		t.Errorf("one folder may pass the limit, and no second; got %+v and %+v", large, next)
	}
	a, b, c := fail("two", "a", ":"), fail("two", "b", ":"), fail("two", "c", ":")
	if exists(large) || !exists(a) || !exists(b) || c.Folder != "" {
		t.Errorf("only the first two failures of the last run are to be kept; got %+v, %+v and %+v", a, b, c)
	}
	r.succeed(Job{Name: "j", Task: "a", Script: ":"})
	if exists(a) {
		t.Error("the folder has outlived the next try")
	}
}

func TestKeptFolderSharesNothing(t *testing.T) {
	for _, way := range []share.Way{share.Linked, share.Overlaid} {
		r := newTestRunner(t)
		r.sharing.Best = min(r.sharing.Best, way)
		r.sharing.MinFile = 1
		r.sharing.MinTotal = 1
		r.shortRun = 0
		inputs := []File{{Path: "a", Content: r.put("first\n")}, {Path: "b", Content: r.put("second\n")}}
		got := r.run(Job{Name: "j", Task: "t", Inputs: inputs, Script: "cat a b; mv b moved; exit 1"}).Remains
		entries, err := os.ReadDir(got.Folder)
		check(t, err)
		for _, entry := range entries {
			info, err := entry.Info()
			check(t, err)
			if hardLinked(info) || info.Size() == 0 {
				t.Errorf("%s is shared, or is a placeholder", entry.Name())
			}
		}
		if got.LacksInputs != (len(entries) < 2) {
			t.Errorf("the folder holds %v, and the result says %+v", entries, got)
		}
		check(t, os.WriteFile(filepath.Join(got.Folder, "../command"), []byte("cat a b; echo spoilt >a"), 0o600))
		for range 2 {
			if printed := byHandOutput(t, got); !strings.HasPrefix(printed, "first\nsecond\n") {
				t.Errorf("by hand, it printed %q", printed)
			}
		}
	}
}

func TestEditsSurviveRunsByHand(t *testing.T) {
	r := newTestRunner(t)
	inputs := []File{{Path: "tool", Content: r.put("exit 1")}}
	got := r.run(Job{Name: "j", Inputs: inputs, Script: "sh tool; rm tool", Outputs: []string{"out"}}).Remains
	// File times move in ticks of a few milliseconds.
	time.Sleep(20 * time.Millisecond)
	check(t, os.WriteFile(filepath.Join(got.Folder, "tool"), []byte("echo mended"), 0o600))
	for range 2 {
		printed := byHandOutput(t, got)
		if !strings.Contains(printed, "mended\n") || !strings.Contains(printed, "did not write out") {
			t.Errorf("by hand, it printed %q", printed)
		}
	}
}

func TestRunByHandLosesNoFileOfTheUsers(t *testing.T) {
	r := newTestRunner(t)
	made := r.succeed(Job{Name: "j", Script: "mkdir tools; echo exit 1 >tools/a", Outputs: []string{"tools"}})
	inputs := []File{{Path: "tools", Content: made.Outputs[0]}}
	got := r.run(Job{Name: "j", Task: "t", Inputs: inputs, Script: "sh tools/a; ls"}).Remains
	// File times move in ticks of a few milliseconds.
	time.Sleep(20 * time.Millisecond)
	check(t, os.WriteFile(filepath.Join(got.Folder, "tools/a"), []byte("echo mended"), 0o600))
	check(t, os.WriteFile(filepath.Join(got.Folder, "mine"), nil, 0o600))
	for range 2 {
		if printed := byHandOutput(t, got); !strings.Contains(printed, "mended\ntools\n") {
			t.Errorf("by hand, it printed %q", printed)
		}
	}
	_, err := os.Stat(filepath.Join(got.Folder, "../edited/mine"))
	check(t, err)
}

func TestRunByHandKeepsToTheSitesGPUs(t *testing.T) {
	t.Setenv(gpu.VisibleVariable, "6,7")
	t.Setenv("TMPDIR", t.TempDir())
	job := Job{Name: "j", Task: "t", Script: `echo "[$CUDA_VISIBLE_DEVICES]"; exit 1`}
	job.GPUs = &gpu.Request{Count: 1, Stated: 2}
	got := newTestRunner(t).run(job).Remains
	check(t, os.Unsetenv(gpu.VisibleVariable))
	if printed := byHandOutput(t, got); !strings.Contains(printed, "[6]") {
		t.Errorf("by hand, it printed %q", printed)
	}
}

func TestRunByHandSaysWhatItLacks(t *testing.T) {
	r := newTestRunner(t)
	got := r.run(Job{Name: "j", Task: "t", Script: "exit 1", Env: []Variable{{Name: "NEVER_SET", Value: "x"}}}).Remains
	if printed := byHandOutput(t, got); !strings.Contains(printed, "needs NEVER_SET") {
		t.Errorf("without its variable, it printed %q", printed)
	}
	input := File{Path: "in", Content: r.put("soon gone")}
	got = r.run(Job{Name: "j", Task: "t", Script: "exit 1", Inputs: []File{input}}).Remains
	_, err := r.blobs.Remove(t.Context(), []store.Ref{input.Ref}, 0)
	check(t, err)
	if printed := byHandOutput(t, got); !strings.Contains(printed, "the input in has gone") {
		t.Errorf("without its input, it printed %q", printed)
	}
	if got := r.run(Job{Name: "j", Task: "t", Script: "exit 1", InPlace: true}).Remains; got.Script != "" {
		t.Error("a task that changes the user's files is offered to be run by hand")
	}
}

func TestRunByHandHasTheSetup(t *testing.T) {
	job := Job{Name: "j", Task: "t", Setup: "export FROM_SETUP=yes", Script: `echo "setup: $FROM_SETUP"; exit 1`}
	// This stands for a file that the user saves beside the folder meanwhile.
	job.Script = "touch ../mine; " + job.Script
	got := newTestRunner(t).run(job).Remains
	for range 2 {
		if printed := byHandOutput(t, got); !strings.Contains(printed, "setup: yes\n") {
			t.Errorf("by hand, it printed %q", printed)
		}
	}
	if entries, err := os.ReadDir(filepath.Dir(got.Folder)); err != nil || len(entries) != 6 {
		t.Errorf("the setup has left something, or the user's file is gone: %v (%v)", entries, err)
	}
}

func TestLongWrittenLogIsCut(t *testing.T) {
	r := newTestRunner(t)
	const sparse = "echo first >log; dd of=log bs=1048576 seek=1024 count=0 2>/dev/null; echo last >>log"
	log := r.succeed(Job{Name: "j", Script: sparse, Log: "log"}).Log
	blob, err := r.blobs.Get(t.Context(), *log.Whole)
	check(t, err)
	defer blob.Close()
	size, err := io.Copy(io.Discard, blob)
	check(t, err)
	hasEnds := strings.HasPrefix(string(log.Body), "first\n") && strings.HasSuffix(log.End(), "last\n")
	if size > logLimit || size < logLimit/2 || !hasEnds {
		t.Errorf("the log has %d bytes, and both ends: %v", size, hasEnds)
	}
}
