package sitetest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/worker"
)

// The log is too long to travel with the result, and has both parts.
func taskLog(r rig) {
	const lines = 30_000
	j := job("yes written | head -n 30000 >logs/a; echo printed; exit 3", nil)
	j.Log = "logs/a"
	j.WritesLog = true
	result := r.run(j)
	if r.durable() {
		adopted, err := r.fleet.Adopt(r.Context(), r.spec.Name, j.Name)
		check(r, err)
		result = adopted
	}
	to := fleet.LogFile{Name: j.Log, Path: filepath.Join(r.TempDir(), j.Log)}
	_, err := r.fleet.WriteLog(r.Context(), r.spec.Name, j.Name, &result, to)
	check(r, err)
	r.expectFile(to.Path, strings.Repeat("written\n", lines)+"\n[tierwise: the task also printed this]\nprinted\n")
}

const secret = "it's a \"$secret\"\nof two lines"

// The line has another form if it must pass variables on.
func runByHand(r rig) {
	input := worker.File{Path: "in put", Content: r.succeed(job("echo given >a", nil, "a")).Outputs[0]}
	const script = `mkdir made; cat 'in put'; rm 'in put'; echo "$TIERWISE_CORES $LANG [$TOKEN]"
(exit 7) | cat; echo on`
	for _, env := range [][]worker.Variable{nil, {{Name: "TOKEN", Value: secret}}} {
		j := job(script, []worker.File{input}, "by hand")
		j.Env = env
		result := r.run(j)
		after := r.fleet.NoteFailure(r.spec.Name, j.Name, &result, "")
		if !r.spec.KeepsFiles() {
			if after.Rerun != "" || after.NotKept == "" {
				r.Errorf("a site that keeps nothing says %+v", after)
			}
			return
		}
		r.expectSameFailure(after.Rerun, result)
		r.expectNoSecret(filepath.Dir(after.Folder))
	}
}

func (r rig) expectSameFailure(line string, want worker.Result) {
	shell := exec.CommandContext(r.Context(), "sh", "-c", line)
	shell.Env = append(os.Environ(), "TOKEN="+secret)
	printed, err := shell.Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		r.Fatalf("%s: %v", line, err)
	}
	if exit.ExitCode() != want.Exit || string(printed) != want.Tail {
		r.Errorf("%s\nprinted %q, and the job %q (%v: %s)", line, printed, want.Tail, err, exit.Stderr)
	}
}

func (r rig) expectNoSecret(dir string) {
	check(r, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "of two lines") {
			r.Errorf("%s holds the secret", path)
		}
		return err
	}))
}
