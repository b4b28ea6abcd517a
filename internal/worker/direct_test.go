//go:build linux

package worker

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/internal/worker/script"
)

// comparableLines returns a task's output in order, without what differs from one attempt to the next.
func comparableLines(output string) []string {
	lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "TIERWISE_TASK_") || strings.HasPrefix(line, "PWD=")
	})
	return slices.Sorted(slices.Values(lines))
}

func TestCommandMeansTheSameWithAndWithoutBash(t *testing.T) {
	bin := t.TempDir()
	for name, text := range map[string]string{
		"named": "#!/bin/sh\necho \"$0\" \"$@\"\n", "headless": "echo $BASH_VERSION\n", "orphan": "#!/no/such\n",
	} {
		check(t, os.WriteFile(filepath.Join(bin, name), []byte(text), 0o700))
	}
	check(t, os.WriteFile(filepath.Join(bin, "locked"), nil, 0o600))
	proc.AwaitStarts()
	env := []string{"PATH=" + bin + "//:" + os.Getenv("PATH")}
	direct := testRunnerWith(t, t.TempDir(), env)
	own, err := findUmask()
	check(t, err)
	other := own ^ 0o007
	// A runner that cannot learn its umask leaves every job that has one to bash.
	throughBash := testRunnerWith(t, t.TempDir(), env)
	throughBash.umask = func() (fs.FileMode, error) { return 0, fs.ErrInvalid }

	for _, c := range []struct {
		script, env string
		umask       *fs.FileMode
		isDirect    bool
	}{
		{"env", "", &own, true},
		{"env # all of it\n", "SHLVL=3 _=x PS1=a PS2=b OLDPWD=/no/such", &own, true},
		{"env;", "OLDPWD=/", &own, true},
		{"env", "SHLVL=x", &own, false},
		{"env", "IFS=x", &own, false},
		{"env", "BASH_ENV=" + bin + "/headless", &own, false},
		{"env", "PATH=.:/usr/bin:/bin", &own, false},
		{`named 'a  $b' "c * 'd'"e '' f=g`, "", &own, true},
		{bin + "/./named", "", &own, true},
		{`sh -c 'test "$PWD" = "$(pwd -P)" && umask'`, "", &own, true},
		{"sh -c umask", "", &other, false},
		{"grep -E ^Sig'(Blk|Ign)' /proc/self/status", "", &own, true},
		{"ls /proc/self/fd", "", &own, true},
		{"sh -c 'exit 7'", "", &own, true},
		{"sh -c 'kill -TERM $$'", "", &own, true},
		{"sh -c '(sleep 0.1; echo late) &'", "", &own, true},
		{"headless", "", &own, true},
		{"orphan", "", &own, true},
		{"./absent", "", &own, true},
		{"/", "", &own, true},
		{"locked", "", &own, false},
		{"no-such-program", "", &own, false},
	} {
		job := Job{Name: "job", Cores: 1, Script: c.script, Umask: c.umask}
		for entry := range strings.FieldsSeq(c.env) {
			name, value, _ := strings.Cut(entry, "=")
			job.Env = append(job.Env, Variable{Name: name, Value: value})
		}
		parsed, err := script.Read(c.script)
		check(t, err)
		program := direct.directProgram(&job, parsed.Plain(), environment(env, nil, &job, "/"))
		if (program != nil) != c.isDirect {
			t.Errorf("%q with %q: the direct program is %+v", c.script, c.env, program)
		}
		got := direct.run(job)
		want := throughBash.run(job)
		sameOutput := slices.Equal(comparableLines(got.Tail), comparableLines(want.Tail))
		if got.Exit != want.Exit || got.Failure != want.Failure || !sameOutput {
			t.Errorf("%q with %q gave\n%+v\nbut through bash\n%+v", c.script, c.env, got, want)
		}
	}
}

func TestExportedFunctionWinsOverAProgram(t *testing.T) {
	r := testRunnerWith(t, t.TempDir(), append(BasicEnv(), "BASH_FUNC_uname%%=() { echo function; }"))
	if result := r.succeed(Job{Name: "job", Cores: 1, Script: "uname"}); result.Tail != "function\n" {
		t.Errorf("the output is %q", result.Tail)
	}
}
