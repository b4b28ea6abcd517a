package milp

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The real CBC fails in these ways only if its limit falls within a few hundredths of a second, so a script
// stands in for it. Its fifth argument is the limit.
func TestCBCFailingAtItsTimeLimitHasOnlyRunOutOfTime(t *testing.T) {
	run := func(script string, limit time.Duration) (answer, error) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "cbc"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		b, err := findBackend("cbc")
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return b.run(ctx, &program{}, nil, 1)
	}
	const crash, refuse = "kill -SEGV $$", "echo Pre-processing says infeasible or unbounded"
	for _, failure := range []string{crash, refuse} {
		if a, err := run(`sleep "$5"; `+failure, 120*time.Millisecond); a.status != timeLimit || err != nil {
			t.Errorf("%q at the limit gives %+v, %v", failure, a, err)
		}
	}
	if _, err := run(crash, time.Hour); err == nil || !strings.Contains(err.Error(), "cbc gave no answer") {
		t.Errorf("an early crash gives %v", err)
	}
	if a, err := run(refuse, time.Hour); a.status != infeasible || err != nil {
		t.Errorf("an early refusal gives %+v, %v", a, err)
	}
}
