//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// relay passes files and a folder through every tier. Two of its results are equal.
const relay = `tasks:
  first:
    inputs: raw.txt
    outputs: first.txt
    run: ` + mark + `first; sort raw.txt > first.txt
    env: MARKS
    where: device
  second:
    inputs: first.txt
    outputs: [tree, second.txt]
    run: ` + mark + `second; mkdir -p tree/empty; cp first.txt tree/f;
      chmod 751 tree/f; ln -s f tree/link; echo 2 > second.txt
    env: MARKS
    where: vm
  third:
    inputs: [tree, second.txt]
    outputs: [twin1, twin2]
    run: ` + mark + `third; cat tree/link second.txt | tee twin1 > twin2
    env: MARKS
    where: function
results: [tree, twin1, twin2]
`

var runQuickly = []string{"run", ".", "--solver", "heft"}

func newRelay(t *testing.T) trial {
	tr := newTrial(t, threeTiers("local: true"), relay)
	tr.program = fragileProgram()
	write(t, tr.dir, "raw.txt", "b\na\n")
	return tr
}

// sweep calls try with 1, 2, 3 and so on, a few at once, until it reports that the number was too high.
func sweep(t *testing.T, atLeast int64, try func(t *testing.T, n int) (reached bool)) {
	var next, reached atomic.Int64
	t.Run("all", func(t *testing.T) {
		for range 3 {
			t.Run("lane", func(t *testing.T) {
				t.Parallel()
				for more := true; more && !t.Failed(); {
					n := int(next.Add(1))
					t.Run(fmt.Sprint(n), func(t *testing.T) { more = try(t, n) })
					reached.Add(1)
				}
			})
		}
	})
	t.Logf("%d points", reached.Load())
	if reached.Load() < atLeast && !t.Failed() {
		t.Errorf("only %d points were reached", reached.Load())
	}
}

// audit holds a stopped run to its promises, and notes how often each committed task has started.
func (tr trial) audit(clean map[string]string, final map[string]int) {
	tr.Helper()
	for name, got := range tr.listing() {
		if got != clean[name] {
			tr.Errorf("%s is %q, and in a clean run %q", name, got, clean[name])
		}
	}
	for _, task := range tr.committed() {
		if final[task] == 0 {
			final[task] = tr.starts(task)
		}
	}
}

func (tr trial) finish(clean map[string]string, final map[string]int) {
	tr.Helper()
	tr.do(runQuickly...).ends(0)
	if got := tr.listing(); !maps.Equal(got, clean) {
		tr.Errorf("the folder holds\n%q, and after a clean run\n%q", got, clean)
	}
	tr.requireStarts(final)
	tr.do(runQuickly...).ends(0, "No task needs to run")
}

func cleanRelay(t *testing.T) map[string]string {
	tr := newRelay(t)
	tr.do(runQuickly...).ends(0)
	return tr.listing()
}

func TestAKillAtEveryStepAndAgainInRecovery(t *testing.T) {
	clean := cleanRelay(t)
	sweep(t, 40, func(t *testing.T, n int) bool {
		// A VM's task runs once, committed or not.
		tr := newRelay(t)
		final := map[string]int{"second": 1}
		status := tr.start(fmt.Sprint("TIERWISE_CRASH_AT=", n), runQuickly...).wait()
		if status == 0 {
			return false
		}
		tr.audit(clean, final)
		again := tr.start(fmt.Sprint("TIERWISE_CRASH_AT=", 1+n*7%23), runQuickly...)
		if again.wait() > 0 {
			t.Fatalf("the recovery failed:\n%s", again.output())
		}
		tr.audit(clean, final)
		tr.finish(clean, final)
		return true
	})
}

func TestAFailureOfEveryWrite(t *testing.T) {
	clean := cleanRelay(t)
	sweep(t, 15, func(t *testing.T, n int) bool {
		tr := newRelay(t)
		final := map[string]int{"second": 1}
		p := tr.start(fmt.Sprint("TIERWISE_FAIL_WRITE=", n), runQuickly...)
		// A run can do without some writes.
		if p.wait() != 0 {
			p.ends(1, "no space left", "make room")
		}
		tr.audit(clean, final)
		tr.finish(clean, final)
		return strings.Contains(p.output(), "failpoint:")
	})
}

func TestAFullDiskStopsCleanlyAndResumes(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=5m", "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, out)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "-l", dir).Run() })
	tr := trial{T: t, dir: dir, marks: t.TempDir(), program: program()}
	write(t, dir, "platform.yaml", "sites: {laptop: {kind: device}}")
	write(t, dir, "workflow.yaml", `tasks:
  fill:
    each: {n: {range: [1, 8]}}
    outputs: "out{n}"
    run: `+mark+`{n}; yes {n} | head -c 1000000 > {outputs}
    env: MARKS
    retries: 3
`)
	tr.do("run", ".", "--keep-going").ends(1, "A disk is full")
	final := map[string]int{}
	for _, task := range tr.committed() {
		final[strings.Trim(task, "fil[]")] = 1
	}
	tr.check(exec.Command("mount", "-o", "remount,size=50m", dir).Run())
	tr.do("run", ".").ends(0)
	tr.requireStarts(final)
	if len(final) == 0 {
		t.Error("nothing was kept")
	}
	for n := range 8 {
		if size := len(read(t, filepath.Join(dir, fmt.Sprint("out", n+1)))); size != 1e6 {
			t.Errorf("output %d has %d bytes", n+1, size)
		}
	}
}
