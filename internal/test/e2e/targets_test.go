//go:build linux

package e2e

import (
	"syscall"
	"testing"
)

const besideOnVM = "  beside: {where: vm, outputs: other, run: echo x > other}\n"

func TestARunForTargetsLeavesAnotherTasksJobRunning(t *testing.T) {
	t.Parallel()
	sites := "sites:\n  laptop: {kind: device}\n  server: {kind: vm, cores: 2, local: true}\n"
	tr := newTrial(t, sites, paidTask+besideOnVM)
	first := tr.do("run", ".", "far")
	first.untilStarted("far")
	tr.check(first.cmd.Process.Kill())
	first.wait()

	tr.do("run", ".", "beside").ends(0, "Left out")
	tr.release()
	tr.do("run", ".").ends(0)
	tr.requireStarts(map[string]int{"far": 1})
	tr.do("why", "out").ends(0, "out is up to date", "echo made > out", "on server")
}

func TestARunForTargetsStopsNoVMUnderAnotherTask(t *testing.T) {
	p := newPaid(t, "local: true")
	watcher := p.kill(syscall.SIGKILL)
	write(t, p.dir, "workflow.yaml", paidTask+besideOnVM)
	p.do("run", ".", "beside").ends(2, `may still be running task "far"`)
	p.do("run", ".", "beside", "--where", "beside=laptop").ends(0)
	p.requireDiary("start")
	p.release()
	p.awaitEnd(watcher)
	p.requireDiary("start task stop")
}

func TestOnlyATargetThatNeedsARemoteGlobStartsItsVM(t *testing.T) {
	p := newPaid(t, "local: true")
	data := t.TempDir()
	write(t, data, "a.txt", "12345")
	write(t, p.dir, "workflow.yaml", `tasks:
  size:
    each: {f: {glob: "server:`+data+`/*.txt"}}
    inputs: "{f}"
    outputs: "{f.stem}.size"
    run: wc -c < {inputs} > {outputs}
  near: {where: laptop, outputs: other, run: echo x > other}
`)
	p.do("run", ".", "near").ends(0, "all of size")
	p.requireDiary("")
	p.do("run", ".", "a.size").ends(0, "1 task (near)")
	if got := string(read(t, p.dir, "a.size")); got != "5\n" {
		t.Errorf("the result is %q", got)
	}
}
