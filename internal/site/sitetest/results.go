package sitetest

import (
	"bytes"
	"io/fs"
	"os"
	"strings"

	"github.com/tierwise/tierwise/internal/worker"
)

func everyPartMustSucceed(r rig) {
	for _, script := range []string{
		"(exit 3)\ntouch out", "(exit 3) | cat >out", "echo $(exit 3) >out", "(exit 3) & wait; touch out",
		"set -euo pipefail; (exit 3) | cat >out", "touch out; (sleep 0.1; exit 3) &",
	} {
		got := r.run(job(script, nil, "out"))
		if got.Exit != 3 || !strings.Contains(got.Failure, "exit status 3") {
			r.Errorf("%q: got %+v", script, got)
		}
	}
	r.expectFile(r.fetch(r.succeed(job("yes | head -n 1 >out", nil, "out")).Outputs[0]), "y\n")
}

func oneLocale(r rig) {
	j := job("printf 'Zürich' | wc -m | tr -d ' '; printf 'a\\nB\\n' | sort; date +%z", nil)
	if got := r.succeed(j).Tail; got != "6\nB\na\n+0000\n" {
		r.Errorf("the task printed %q", got)
	}
	j = job(j.Script, nil)
	j.Env = []worker.Variable{{Name: "LC_ALL", Value: "C"}, {Name: "TZ", Value: "JST-9"}}
	if got := r.succeed(j).Tail; got != "7\nB\na\n+0900\n" {
		r.Errorf("with a locale of its own, the task printed %q", got)
	}
}

// The names run against the dates, so that no order of copying gives the right answer by chance.
func attributes(r rig) {
	made := r.succeed(job(`mkdir d; touch -t 202001010000 z d/z; touch -t 202101010000 a d/a
echo secret >key; chmod 600 key; chmod 750 d`, nil, "a", "z", "d", "key"))
	var inputs []worker.File
	for i, name := range []string{"a", "z", "d", "key"} {
		inputs = append(inputs, worker.File{Path: name, Content: made.Outputs[i]})
	}
	seen := r.succeed(job("[ a -nt z ]\n[ d/a -nt d/z ]\nls -ld d key | cut -c 1-10", inputs))
	if seen.Tail != "drwxr-x---\n-rw-------\n" {
		r.Errorf("the next task sees the modes %q", seen.Tail)
	}
	folder := r.fetch(made.Outputs[2])
	stat := func(path string) fs.FileInfo {
		info, err := os.Stat(path)
		check(r, err)
		return info
	}
	for path, year := range map[string]int{r.fetch(made.Outputs[0]): 2021, folder + "/a": 2021, folder + "/z": 2020} {
		if got := stat(path).ModTime().UTC(); got.Year() != year {
			r.Errorf("%s is dated %v, want %d", path, got, year)
		}
	}
	if key := stat(r.fetch(made.Outputs[3])); key.Mode() != 0o600 || stat(folder).Mode().Perm() != 0o750 {
		r.Errorf("the outputs have the modes %v and %v", key.Mode(), stat(folder).Mode())
	}
}

func unfinishedOutputs(r rig) {
	got := r.run(job("mkdir logs; echo reason >logs/a; seq 500000 >data; exit 1", nil, "data", "logs", "never"))
	if len(got.Unfinished) != 2 {
		r.Fatalf("%d outputs were kept", len(got.Unfinished))
	}
	log := got.Unfinished[0]
	data := got.Unfinished[1]
	r.expectFile(log.Saved, "reason\n")
	body := string(data.Body)
	if !data.Cut || !strings.HasPrefix(body, "1\n2\n") || !strings.HasSuffix(body, "\n500000\n") {
		r.Errorf("the long output has %d bytes, and begins %.20q", len(body), body)
	}
	if !r.spec.KeepsFiles() {
		return
	}
	if whole, err := os.ReadFile(data.Whole); err != nil || bytes.Count(whole, []byte("\n")) != 500_000 {
		r.Errorf("the site keeps %d bytes of it (%v)", len(whole), err)
	}
	r.succeed(job("touch data", nil, "data"))
	if _, err := os.Stat(data.Whole); err == nil {
		r.Error("the site still keeps it after the task has succeeded")
	}
}

func backgroundWriters(r rig) {
	for _, script := range []string{
		"echo a >out; (sleep 0.3; echo b >>out) &",
		"echo a >out; sh -c '(sleep 0.3; echo b >>out) >/dev/null 2>&1 &' 10>&-",
		"printf 'a\\nb\\n' > >(sleep 0.3; cat >out)",
	} {
		r.expectFile(r.fetch(r.succeed(job(script, nil, "out")).Outputs[0]), "a\nb\n")
	}
}
