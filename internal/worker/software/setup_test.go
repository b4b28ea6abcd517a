//go:build linux || darwin

package software

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/test/packages"
)

func TestASetupRunsOnceAfterTheProfileAndLeavesItsEnvironment(t *testing.T) {
	r := newRig(t)
	r.write("bin/own", "#!/bin/sh\necho own\n")
	r.write(".profile", "printf 'A=noise\\0x.c(1):ERROR:1: old'; cd /; PATH=/usr/bin:/bin; export GONE=1 KEPT=2; false")
	const setup = `echo >>runs; test ! -t 0
unset GONE; export LINES2='a
b=c' TIERWISE_PROGRAM=wrong
shout() { echo "$1!"; }; export -f shout
sleep 1000 &
[ -e absent ] && echo present`
	s := r.worker()
	var tasks sync.WaitGroup
	for range 4 {
		tasks.Go(func() {
			const script = `own; shout "${GONE-}${A-}$KEPT$LINES2"; env | grep -c '^TIERWISE_\(TASK\|PROGRAM\)' || :`
			r.expect(s, setup, nil, script, "own\n2a\nb=c!\n0")
		})
	}
	tasks.Wait()
	if runs := r.lines("runs"); runs != 1 {
		t.Errorf("the setup ran %d times", runs)
	}
}

func TestNoFailureOfASetupIsTakenForSuccess(t *testing.T) {
	r := newRig(t)
	r.write(".profile", "echo welcome")
	r.write("site.sh", "echo inner; false; true")
	for _, c := range []struct{ setup, cause, output string }{
		{"echo before; false; true", "exit status 1", "before"},
		{"absent-program && true\ntrue", "exit status 127", "absent-program"},
		{". ./site.sh", "exit status 1", "inner"},
		{`eval "$(exit 3)"`, "exit status 3 from a substitution", ""},
		{"false | cat", "exit status 1", ""},
		{"exit 0", "it ended its shell", ""},
		{"true &&", "cannot be run", ""},
		{"echo 'ModuleCmd_Load.c(213):ERROR:105: Unable to locate' >&2", "module reported an error", "Unable to"},
	} {
		_, err := r.prepare(t.Context(), r.worker(), c.setup, nil)
		r.expectError(err, c.cause, c.output)
		if got, ok := errors.AsType[*Error](err); ok && strings.Contains(got.Output, "welcome") {
			t.Errorf("%s: the output has that of the profile: %q", c.setup, got.Output)
		}
	}
	r.write(".profile", "echo farewell; exit")
	_, err := r.prepare(t.Context(), r.worker(), "true", nil)
	r.expectError(err, "never came to the site's setup", "farewell")
}

// The shell starts in the scratch folder, and the value is more than a pipe holds.
func TestASetupsVariablesAreNotWrittenToDisk(t *testing.T) {
	r := newRig(t)
	const setup = `test -p "$OLDPWD/variables"; export LONG=$(printf %0100000d 0)`
	r.expect(r.worker(), setup, nil, "echo ${#LONG}", "100000")
}

func TestASetupHasATimeLimit(t *testing.T) {
	r := newRig(t)
	s := r.worker()
	s.shellLimit = 50 * time.Millisecond
	_, err := r.prepare(t.Context(), s, "sleep 1000", nil)
	r.expectError(err, "stopped after 50ms", "")
}

func TestASetupLoadsModules(t *testing.T) {
	r := newRig(t)
	use := "module use " + packages.Modules(t) + "\n"
	const script = "wave; module unload wave; command -v wave || echo gone"
	r.expect(r.worker(), use+"module load absent || module load wave/1", nil, script, "wave 1\ngone")
	_, err := r.prepare(t.Context(), r.worker(), use+"module load absent; module load wave/1", nil)
	r.expectError(err, "the site's setup failed", "Unable to locate a modulefile for 'absent'")
	if got, ok := errors.AsType[*Error](err); ok && strings.Contains(got.Output, "pop_var_context") {
		t.Errorf("the cause is followed by noise: %q", got.Output)
	}
}
