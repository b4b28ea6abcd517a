//go:build unix

package e2e

import (
	"maps"
	"path/filepath"
	"testing"
)

// release1.tar.gz is a folder in which the first release has run a workflow and a list of commands.
func TestWhatTheFirstReleaseFinishedStaysFinished(t *testing.T) {
	archive, err := filepath.Abs("testdata/release1.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	tr := trial{T: t, dir: t.TempDir(), marks: t.TempDir(), program: program()}
	outputOf(t, tr.dir, "tar", "-xzf", archive)
	const env = "GREETING=hello"

	before := tr.listing()
	tr.do("status").ends(0, "done")
	tr.do("report", "--json").ends(0, `"status":"done"`)
	tr.do("report", "-o", filepath.Join(t.TempDir(), "report.html")).ends(0, "Wrote")
	tr.start(env, "why", "all.txt").ends(0, "all.txt is up to date", "not recorded: it ran under an older release")
	tr.start(env, "check", ".", "--plan", "plan.json").ends(0)
	tr.start(env, "run", ".").ends(0, "No task needs to run: 7 tasks up to date")
	if !maps.Equal(before, tr.listing()) {
		t.Errorf("the folder changed from\n%q\nto\n%q", before, tr.listing())
	}
	tr.do("run", "list/jobs.txt").ends(0, "No task needs to run: 4 tasks up to date")

	// Its outputs are known as a run's own, so they are replaced and not set aside.
	write(t, tr.dir, "data/x", "longer\n")
	tr.start(env, "run", ".").ends(0)
	want := "HELLO ONE\nHELLO TWO\n7 parts/x\n2 parts/y\n"
	if got := string(read(t, tr.dir, "all.txt")); got != want {
		t.Errorf("all.txt holds %q, want %q", got, want)
	}
	if _, found := tr.listing()[".set-aside"]; found {
		t.Error("an output of the first release was set aside")
	}
}
