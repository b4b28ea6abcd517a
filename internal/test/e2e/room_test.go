//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/run/ledger"
)

const deviceAndVM = "sites:\n  d: {kind: device}\n  v: {kind: vm, local: true}\n"

// Each reader notes how many large files the state folder holds as it ends.
const tempChains = `tasks:
  make:
    each: {i: {range: [1, 8]}}
    where: %[1]s
    outputs: "raw/{i}"
    temp: true
    env: MARKS
    run: ` + mark + `make; head -c 1000000 /dev/urandom > {outputs}
  use:
    each: {f: {from: make}}
    where: %[1]s
    inputs: "{f}"
    outputs: "n/{f.name}"
    env: STATE
    run: sleep 0.15; { find "$STATE" -path '*/blobs/*' -size +900k || true; } | wc -l > {outputs}
`

func TestTemporaryFilesGoOnceTheyAreRead(t *testing.T) {
	for _, site := range []string{"d", "v"} {
		tr := newTrial(t, deviceAndVM, fmt.Sprintf(tempChains, site))
		env := "STATE=" + filepath.Join(tr.dir, ".tierwise")
		tr.start(env, "run", ".").ends(0)
		made := tr.starts("make")
		counts, _ := filepath.Glob(tr.dir + "/n/*")
		most := 0
		for _, path := range counts {
			held, _ := strconv.Atoi(strings.TrimSpace(string(read(t, path))))
			most = max(most, held)
		}
		// Up to three tasks of a kind that has never run go first, to be measured.
		if most == 0 || most > 5 || made < 7 {
			t.Errorf("on %s, %d of %d files were there at once", site, most, made)
		}
		if _, err := os.Stat(tr.dir + "/raw"); err == nil || bytesIn(tr.dir, ".tierwise") > megabyte*9/10 {
			t.Errorf("on %s, temporary files are left", site)
		}
		if s := tr.stock(env, "raw/1"); s.State != ledger.Removed {
			t.Errorf("a temporary file is described as %+v", s)
		}

		tr.start(env, "run", ".").ends(0, "up to date")
		tr.check(os.RemoveAll(tr.dir + "/n/1"))
		tr.start(env, "clean").ends(0)
		tr.start(env, "run", ".", "--force", "use[raw/1]").ends(0)
		tr.requireStarts(map[string]int{"make": made + 1})
	}
}

func TestATemporaryFileStaysForAReaderThatFailed(t *testing.T) {
	tr := newTrial(t, deviceAndVM, `tasks:
  make: {outputs: raw, temp: true, env: MARKS, run: '`+mark+`make; head -c 1000000 /dev/zero > raw'}
  same: {outputs: equal, temp: true, run: 'head -c 1000000 /dev/zero > equal'}
  easy: {inputs: [raw, equal], outputs: a, run: 'wc -c < raw > a'}
  hard: {inputs: raw, outputs: b, after: easy, env: MARKS, run: 'test -e "$MARKS/go"; wc -c < raw > b'}
`)
	tr.do("run", ".").ends(1)
	tr.release()
	tr.do("run", ".").ends(0)
	tr.requireStarts(map[string]int{"make": 1})
}

func TestSupersededFilesAreCollected(t *testing.T) {
	const workflow = `tasks:
  a: {where: %s, inputs: in, outputs: mid, run: "head -c 1000000 /dev/urandom > mid"}
  b: {where: d, inputs: mid, outputs: out, run: "cksum mid > out"}
`
	tr := newTrial(t, deviceAndVM, fmt.Sprintf(workflow, "v"))
	for round := range 3 {
		write(t, tr.dir, "in", strconv.Itoa(round))
		tr.do("run", ".").ends(0)
	}
	onVM := func() int64 { return bytesIn(tr.dir, ".tierwise", "sites") }
	if onDevice := bytesIn(tr.dir, ".tierwise", "device"); onDevice > megabyte || onVM() > megabyte || onVM() < 1e6 {
		t.Errorf("the device keeps %d bytes and the VM %d, for one file of 1 MB", onDevice, onVM())
	}

	write(t, tr.dir, "workflow.yaml", fmt.Sprintf(workflow, "d"))
	write(t, tr.dir, "in", "last")
	tr.do("run", ".").ends(0)
	if onVM() > 1000 {
		t.Errorf("a VM that is no longer used keeps %d bytes", onVM())
	}
}

func TestCleanSparesTheOnlyCopyOfAResult(t *testing.T) {
	tr := newTrial(t, deviceAndVM, `tasks:
  a: {where: v, outputs: mid, run: "head -c 1000000 /dev/urandom > mid"}
  b: {where: v, inputs: mid, outputs: out, env: MARKS, run: '`+mark+`b; cksum mid > out'}
`)
	tr.do("run", ".").ends(0)
	result := string(read(t, tr.dir, "out"))
	tr.check(os.Remove(tr.dir + "/out"))
	if s := tr.stock("", "out"); s.State != ledger.Undelivered || s.Sites[0] != "v" {
		t.Errorf("the result is described as %+v", s)
	}

	tr.do("clean", "--state").ends(1, `Kept the only copy of "out"`, `make "mid" again`, "the state was kept")
	if kept := bytesIn(tr.dir, ".tierwise", "sites"); kept > 1000 {
		t.Errorf("the VM still keeps %d bytes", kept)
	}
	workflow := string(read(t, tr.dir, "workflow.yaml"))
	write(t, tr.dir, "workflow.yaml", "tasks: [")
	tr.do("clean").ends(0, "Kept the only copy")
	write(t, tr.dir, "workflow.yaml", workflow)

	tr.do("run", ".").ends(0)
	tr.requireStarts(map[string]int{"b": 1})
	if string(read(t, tr.dir, "out")) != result {
		t.Error("the result differs")
	}
	tr.do("clean", "--state").ends(0, "Removed .tierwise")
}

const tempChain = `tasks:
  a: {inputs: in, outputs: A, temp: true, env: MARKS, run: '` + mark + `a; head -c 1000000 /dev/zero > A'}
  b: {inputs: A, outputs: B, temp: true, run: 'cat A A > B'}
  c: {inputs: B, outputs: C, temp: true, run: 'cat B B > C'}
  d: {inputs: [C, in], outputs: D, run: 'wc -c < C > D'}
`

// After the change, a gives the same as before. So b and c prove up to date, until d needs their outputs.
func TestATemporaryFileStaysForAReaderThatMayBeRemade(t *testing.T) {
	tr := newTrial(t, deviceAndVM, tempChain)
	for round := range 2 {
		write(t, tr.dir, "in", strconv.Itoa(round))
		tr.do("run", ".").ends(0)
	}
	tr.requireStarts(map[string]int{"a": 2})
}

func TestTemporaryFilesGoAfterAWorkflowIsRenamed(t *testing.T) {
	tr := newTrial(t, deviceAndVM, tempChain)
	write(t, tr.dir, "in", "")
	tr.do("run", ".").ends(0)
	tr.check(os.Rename(tr.dir+"/workflow.yaml", tr.dir+"/new.yaml"))
	tr.do("run", "new.yaml", "--force", "d").ends(0)
	if kept := bytesIn(tr.dir, ".tierwise", "device") + bytesIn(tr.dir, ".tierwise", "sites"); kept > megabyte/2 {
		t.Errorf("%d bytes are left", kept)
	}
}

func TestCleanClaimsNoCopyThatIsNotThere(t *testing.T) {
	const sites = `sites:
  d: {kind: device, filesystem: lab}
  v: {kind: vm, local: true, filesystem: lab}
`
	tr := newTrial(t, sites, `tasks:
  a: {where: d, outputs: edited, run: "echo 1 > edited"}
  b: {where: v, outputs: deleted, run: "echo 2 > deleted"}
`)
	tr.do("run", ".").ends(0)
	write(t, tr.dir, "edited", "mine")
	tr.check(os.Remove(tr.dir + "/deleted"))
	tr.do("clean", "--state").ends(0, "Removed .tierwise")
}

func TestCleanSparesTheResultsOfStepsThatAreNotKnown(t *testing.T) {
	tr := newTrial(t, deviceAndVM, `tasks:
  split: {where: d, outputs: parts, run: "mkdir -p parts; echo 1 > parts/x"}
  use: {where: v, each: {p: {glob: "parts/*"}}, inputs: "{p}", outputs: "{p.name}", run: "cksum {p} > {outputs}"}
`)
	tr.do("run", ".").ends(0)
	tr.check(os.RemoveAll(tr.dir + "/parts"))
	tr.check(os.Remove(tr.dir + "/x"))
	tr.do("clean").ends(0, `Kept the only copy of "an output of use[parts/x]"`)
}

func TestAnOutputThatIsMadeAgainIsKeptOnce(t *testing.T) {
	tr := newTrial(t, deviceAndVM, `tasks:
  a: {where: d, outputs: here, run: "head -c 1000000 /dev/zero > {outputs}"}
  b: {where: v, outputs: "v:`+t.TempDir()+`/there", run: "head -c 1000001 /dev/zero > {outputs}"}
`)
	tr.do("run", ".").ends(0)
	tr.do("run", ".", "--force-all").ends(0)
	if kept := bytesIn(tr.dir, ".tierwise", "device") + bytesIn(tr.dir, ".tierwise", "sites"); kept > megabyte/2 {
		t.Errorf("%d bytes are kept beside the outputs", kept)
	}
}
