//go:build unix

package e2e

import (
	"syscall"
	"testing"
	"time"
)

func TestTimeAsleepIsNotLearnedFrom(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, threeTiers("local: true"), `tasks:
  near: {outputs: near, where: device, env: MARKS, run: '`+mark+`near; `+hold+`touch near'}
  far: {outputs: far, where: vm, env: MARKS, run: '`+mark+`far; `+hold+`touch far'}
`)
	p := tr.do("run", ".")
	p.untilStarted("near")
	p.untilStarted("far")
	tr.check(p.cmd.Process.Signal(syscall.SIGSTOP))
	tr.release()
	time.Sleep(2 * time.Second)
	tr.check(p.cmd.Process.Signal(syscall.SIGCONT))
	p.ends(0)
	// The VM's own worker was awake, so its figure holds.
	tr.do("estimate", ".").ends(0, "1 of 2 tasks have run", "Guessed to take 10 s: near.")
}
