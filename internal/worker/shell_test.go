//go:build linux || darwin

package worker

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

// siteWith has only the given programs, and a locale program that lists the given locales.
func siteWith(t *testing.T, locales string, programs ...string) testRunner {
	bin := t.TempDir()
	for _, name := range programs {
		check(t, os.Symlink(testenv.Program(t, name), filepath.Join(bin, name)))
	}
	check(t, os.WriteFile(filepath.Join(bin, "locale"), []byte("#!/bin/sh\necho "+locales), 0o700))
	return testRunnerWith(t, t.TempDir(), []string{"PATH=" + bin, "LC_ALL=POSIX", "LANGUAGE=de"})
}

func TestSiteWithoutBash(t *testing.T) {
	r := siteWith(t, "C.utf8", "cat")
	if got := r.succeed(Job{Name: "j", Script: `set -euo pipefail; echo 'a\tb' | cat`}); got.Tail != `a\tb`+"\n" {
		t.Errorf("it printed %q", got.Tail)
	}
	if got := r.run(Job{Name: "j", Script: "false | cat"}); got.Kind != failure.Own {
		t.Errorf("a failed writer gives %+v", got)
	}
	got := r.run(Job{Name: "j", Script: "cat a &> b"})
	if got.Kind != failure.Unfit || !strings.Contains(got.Failure, `needs bash for "&> b"`) {
		t.Errorf("a command for bash gives %+v", got)
	}
}

func TestSiteWithoutTheStandardLocale(t *testing.T) {
	job := Job{Name: "j", Script: `echo "$LANG|${LC_CTYPE-}|${LC_ALL-}|${LANGUAGE-}"`}
	for locales, want := range map[string]string{
		"C C.utf8 en_US.utf8": "C.UTF-8|||\n", "C de_DE.UTF-8 en_US.UTF-8": "C|en_US.UTF-8||\n",
	} {
		if got := siteWith(t, locales).succeed(job).Tail; got != want {
			t.Errorf("with %s, the task sees %q, want %q", locales, got, want)
		}
	}
	bare := siteWith(t, "C POSIX")
	if got := bare.run(job); got.Kind != failure.Unfit || !strings.Contains(got.Failure, "no UTF-8 locale") {
		t.Errorf("with no UTF-8 locale: %+v", got)
	}
	job.Env = []Variable{{"LC_ALL", "C"}}
	bare.succeed(job)
}

func TestCommandThatCannotBeReadDoesNotStart(t *testing.T) {
	got := newTestRunner(t).run(Job{Name: "j", Script: "echo began\nif"})
	if got.Exit != -1 || got.Tail != "" || !strings.Contains(got.Failure, "line 2") {
		t.Errorf("got %+v", got)
	}
}

func TestJobsUmaskReplacesTheSites(t *testing.T) {
	job := Job{Name: "j", Script: ": >out", Outputs: []string{"out"}, Umask: new(fs.FileMode(0o027))}
	got := newTestRunner(t).succeed(job)
	if mode := got.Outputs[0].Permissions; mode != 0o640 {
		t.Errorf("the output has the mode %v", mode)
	}
}
