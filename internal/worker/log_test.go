//go:build linux || darwin

package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogIsKeptOnlyIfLongerThanTheTail(t *testing.T) {
	r := newTestRunner(t)
	for _, size := range []int{0, 1, tailSize, tailSize + 1, 1 << 20} {
		name := fmt.Sprint("j", size)
		want := strings.Repeat("y\n", size)[:size]
		script := fmt.Sprintf("cat in >&2; exit %d", size%2)
		got := r.run(Job{Name: name, Script: script, Texts: []Text{{"in", []byte(want)}}})
		log, err := r.readLog(name)
		inLog := got.Logged && log == want
		onlyInTail := !got.Logged && got.Tail == want && errors.Is(err, fs.ErrNotExist)
		if size > tailSize && !inLog || size <= tailSize && !onlyInTail {
			t.Errorf("%d bytes: logged %v, with %d bytes (%v)", size, got.Logged, len(log), err)
		}
	}
	if _, err := r.Log("../logs/j1048576"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a path was taken for a name: %v", err)
	}
}

func TestAnotherRunnerReadsARunningJobsLog(t *testing.T) {
	r := newTestRunner(t)
	defer r.hold("j-1", "echo so far; until [ -s ../log ]; do sleep 0.01; done")()
	reader := testRunnerIn(t, filepath.Dir(r.dir))
	if log, err := reader.readLog("j-1"); log != "so far\n" {
		t.Errorf("got %q, %v", log, err)
	}
	if log, err := reader.readLog("j"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("another name gave %q, %v", log, err)
	}
}

func TestUnwritableLogFailsNoTask(t *testing.T) {
	got := newTestRunner(t).succeed(Job{Name: "j", Script: "mkdir ../log; yes | head -n 100000; echo end"})
	if got.Logged || !strings.HasSuffix(got.Tail, "y\nend\n") {
		t.Errorf("logged %v, with a tail of %d bytes", got.Logged, len(got.Tail))
	}
}

func TestLongLogKeepsItsStartAndEnd(t *testing.T) {
	log := logFile{path: filepath.Join(t.TempDir(), "log"), limit: 1000}
	var whole []byte
	for i := range 5000 {
		line := fmt.Appendln(nil, i)
		whole = append(whole, line...)
		_, _ = log.Write(line)
	}
	log.finish(0)
	text, err := os.ReadFile(log.path)
	check(t, err)
	var skipped int
	_, err = fmt.Sscanf(string(text[250:]), "\n[tierwise: %d", &skipped)
	check(t, err)
	want := fmt.Sprintf("%s\n[tierwise: %d bytes left out]\n%s", whole[:250], skipped, whole[250+skipped:])
	if len(text) > 1000 || string(text) != want {
		t.Errorf("the log is %q", text)
	}
}
