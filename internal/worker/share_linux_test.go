package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker/share"
)

var bigBody = strings.Repeat("0123456789abcde\n", 4096)

// sharer is a runner that shares even small inputs, with a file big and a folder set of the user's.
type sharer struct {
	testRunner
	view     *store.View
	home     string
	big, set File
	// runs has a line for each time that a script has begun.
	runs string
}

func newSharer(t *testing.T, r testRunner, way share.Way) *sharer {
	r.sharing.Best, r.sharing.MinFile, r.sharing.MinTotal = way, 1000, 1000
	view, err := store.NewView(r.blobs)
	check(t, err)
	// The runner's folder lies within the user's, as on the device.
	s := &sharer{testRunner: r, view: view, home: filepath.Dir(r.dir), runs: filepath.Join(t.TempDir(), "runs")}
	check(t, os.WriteFile(s.home+"/big", []byte(bigBody), 0o640))
	const fill = `cd "$1"; mkdir -p set/sub set/locked other; echo small >set/small; ln -s sub/a set/inner
		for name in set/sub/a set/locked/b other/big; do (echo $name; cat big) >$name; done
		ln -s ../other/big set/outer; chmod 444 set/locked/b; chmod 555 set/locked
		touch -d 2001-01-01 big set/sub/a; touch -d 2002-01-01 set/small set/locked/b other/big`
	command(t, nil, "sh", "-ec", fill, "sh", s.home)
	t.Cleanup(func() { check(t, errors.Join(archive.Remove(s.home+"/set"), archive.Remove(s.home+"/blobs"))) })
	s.big, s.set = s.input("big"), s.input("set")
	return s
}

func (s *sharer) input(name string) File {
	seen, err := s.view.Import(s.t.Context(), filepath.Join(s.home, name), store.Observation{})
	check(s.t, err)
	return File{Path: name, Content: seen.Content()}
}

func (s *sharer) job(script string) Job {
	count := fmt.Sprintf("echo >>'%s'; ", s.runs)
	return Job{Name: "j", Script: count + script, Inputs: []File{s.big, s.set}, Outputs: []string{"out"}}
}

// output runs a job that must succeed, and returns its first output.
func (s *sharer) output(job Job) string {
	result, err := s.Run(s.t.Context(), job, s.view, s.blobs)
	if err != nil || result.Failure != "" {
		s.t.Errorf("%s: %v, %s: %s", job.Script, err, result.Failure, result.Tail)
		return ""
	}
	blob, err := s.view.Get(s.t.Context(), result.Outputs[0].Ref)
	check(s.t, err)
	defer blob.Close()
	body, err := io.ReadAll(blob)
	check(s.t, err)
	return string(body)
}

// countRuns returns how many scripts have begun since the last call.
func (s *sharer) countRuns() int {
	lines, _ := os.ReadFile(s.runs)
	_ = os.Remove(s.runs)
	return bytes.Count(lines, []byte("\n"))
}

func (s *sharer) copies() []string {
	found, err := filepath.Glob(filepath.Join(s.dir, "shared", "*", "data"))
	check(s.t, err)
	return found
}

// sharingProof prints how many links big has, and whether its file system has the number of an overlay.
const sharingProof = `echo $(stat -c %h big) $(stat -f -c %t big | grep -c 794c7630 || :) >out`

var proofs = map[share.Way]string{share.Private: "1 0\n", share.Linked: "2 0\n", share.Overlaid: "1 1\n"}

func newSharerFor(t *testing.T, way share.Way) *sharer {
	s := newSharer(t, testRunnerIn(t, filepath.Join(t.TempDir(), "a b,c:d")), way)
	if got := s.output(s.job(sharingProof)); got != proofs[way] {
		if way == share.Linked && got != proofs[share.Private] || way == share.Overlaid && kernelHasOverlays() {
			t.Fatalf("links and overlays: %q", got)
		}
		t.Skip("this kernel has no such overlays, or its disk makes clones")
	}
	s.countRuns()
	return s
}

func kernelHasOverlays() bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var major, minor int
	_, _ = fmt.Sscanf(string(release), "%d.%d", &major, &minor)
	return os.Getenv("TIERWISE_TEST_REQUIRE") != "" && major*100+minor >= 616
}

func inEachWay(t *testing.T, test func(*testing.T, *sharer)) {
	for name, way := range map[string]share.Way{"linked": share.Linked, "overlaid": share.Overlaid} {
		t.Run(name, func(t *testing.T) { test(t, newSharerFor(t, way)) })
	}
}

func TestSharing(t *testing.T) {
	t.Run("as copies", func(t *testing.T) { inEachWay(t, behavesAsCopies) })
	t.Run("reader beside editor", func(t *testing.T) { inEachWay(t, readerBesideEditor) })
	t.Run("stored folder", func(t *testing.T) { inEachWay(t, storedFolderIsShared) })
	t.Run("folder with links", linkedFolderIsNotStored)
	t.Run("repeats when linked", repeatsWhenLinked)
	t.Run("repeats when overlaid", repeatsWhenOverlaid)
	t.Run("changed original", changedOriginalIsMissing)
	t.Run("removed original", removedOriginalIsStillRead)
	t.Run("moved while staged", originalMovesWhileStaged)
	t.Run("one copy", oneCopyServesAllRunners)
}

func TestSharingAsOrdinaryUser(t *testing.T) {
	if os.Getuid() == 0 || os.Getenv("USER") == "nobody" {
		if unprivileged(t) {
			TestSharing(t)
		}
	}
}

// behavesAsCopies compares each script's output with the one that it has with private copies.
func behavesAsCopies(t *testing.T, s *sharer) {
	private := newSharer(t, newTestRunner(t), share.Private)
	stamps := func() string {
		return command(t, nil, "find", s.home+"/big", s.home+"/set", s.home+"/other", "-printf", "%p %n %C@\n")
	}
	before := stamps()
	const look = "find big set ! -type d ! -type l -printf '%p %m %s %T@\\n' -o -printf '%p %y %m\\n' | sort >out"
	for _, script := range []string{
		look,
		"tar --sort=name --mtime=@0 --one-file-system -c big set >out",
		"echo more >>big; echo more >>set/outer; cat big set/outer >out",
		"chmod 600 big set/sub/a; " + look,
		"printf x | dd of=big conv=notrunc; touch -d 2001-01-01 big; cp big out",
		"gzip big set/sub/a; zcat big.gz set/sub/a.gz >out",
		"find set/sub -type f -exec gzip {} ';'; ls set/sub >out",
		"gzip -q big || :; ls >out",
		"exec 2>/dev/null; cd set/sub; gzip a || :; ls >../../out",
		"mkdir logs; " + unseenGzip + " big 2>logs/1 || :; ls >out",
		`perl -e 'rename "set", "new" or warn $!'; ls >out`,
		"mv big out", "ln big out", "ln -s big out", `ln -s "$PWD/set/inner" out`,
		"mv set/sub out", "ln -s set out", "mkdir out; ln -s ../big ../set/locked out",
		"rm big; rm -r set/sub; mkdir set/sub; ln -s set out",
		"rm set/sub/a set/outer; ln -s set out",
		`perl -e 'rename "set", "out" or die $!'`,
		"(sleep 0.1; cat big) >out &",
		"grep -E '^Cap(Prm|Eff|Amb)' /proc/self/status >out; id -u >>out",
		"cat big set/sub/a set/outer >out",
	} {
		if got, want := s.output(s.job(script)), private.output(private.job(script)); got != want {
			t.Errorf("%s: got %.600q, want %.600q", script, got, want)
		}
	}
	for name, change := range map[string]func(s *sharer, job *Job){
		"twice": func(s *sharer, job *Job) { job.Inputs = append(job.Inputs, File{"set/sub/a", s.big.Content}) },
		"text":  func(_ *sharer, job *Job) { job.Texts = []Text{{"set/sub/a", []byte("text")}} },
		"tool": func(s *sharer, job *Job) {
			check(t, os.WriteFile(s.home+"/tool", []byte(`gzip "$1"; ls >out`), 0o600))
			job.Inputs, job.Script = append(job.Inputs, s.input("tool")), "sh tool big 2>/dev/null"
		},
		"output": func(_ *sharer, job *Job) { job.Outputs = []string{"set"} },
		"keep": func(_ *sharer, job *Job) {
			job.Keep, job.Script = "out", "mkdir out; mv big moved; rm set/outer; : <>set/sub/a; echo >>set/small"
		},
	} {
		run := func(s *sharer) string {
			job := s.job("echo more >>big; cat big set/sub/a >out")
			change(s, &job)
			return s.output(job)
		}
		if got, want := run(s), run(private); got != want {
			t.Errorf("%s: got %d bytes, want %d", name, len(got), len(want))
		}
	}
	if after := stamps(); after != before {
		t.Errorf("the user's files were\n%s\nand are\n%s", before, after)
	}
}

// readerBesideEditor has an edit fall within the reader's run. The editor sets the date back.
func readerBesideEditor(t *testing.T, s *sharer) {
	dir := t.TempDir()
	signal := func(name string) string { return fmt.Sprintf("touch '%s/%s'; ", dir, name) }
	await := func(name string) string { return fmt.Sprintf("until [ -e '%s/%s' ]; do sleep 0.01; done; ", dir, name) }
	reader := s.job(signal("begun") + await("edited") + "cat big >out; " + signal("read"))
	editor := s.job(await("begun") + "sleep 0.02; printf x | dd of=big conv=notrunc; touch -d 2001-01-01 big; " +
		signal("edited") + await("read") + "cat big >out")
	reader.Step, editor.Step = "read", "edit"
	var tasks sync.WaitGroup
	for want, job := range map[string]Job{bigBody: reader, "x" + bigBody[1:]: editor} {
		tasks.Go(func() {
			if got := s.output(job); got != want {
				t.Errorf("%s got %.20q", job.Step, got)
			}
		})
	}
	tasks.Wait()
	reader.Script, editor.Script = sharingProof, sharingProof
	if got := s.output(reader); got != proofs[s.sharing.Best] {
		t.Errorf("the next reader has %q", got)
	}
	if got := s.output(editor); got == proofs[share.Linked] {
		t.Error("the next editor has a link")
	}
}

func storedFolderIsShared(t *testing.T, s *sharer) {
	result, err := s.Run(t.Context(), s.job("cp -r set out"), s.view, s.blobs)
	check(t, err)
	job := s.job("[ $(cat made/small) = small ]; echo more >>made/small; " +
		strings.ReplaceAll(sharingProof, "big", "made/sub/a"))
	job.Inputs = []File{{"made", result.Outputs[0]}}
	for range 2 {
		if got := s.output(job); got != proofs[s.sharing.Best] {
			t.Errorf("links and overlays: %q", got)
		}
	}
}

// A folder's links lead to large files more often than not.
func linkedFolderIsNotStored(t *testing.T) {
	s := newSharerFor(t, share.Overlaid)
	s.output(s.job("cksum set/outer >out"))
	if size := archive.Size(s.home+"/blobs") + archive.Size(s.dir); size >= int64(len(bigBody)) {
		t.Errorf("%d bytes are kept", size)
	}
}

func (s *sharer) expectRuns(step, script string, want int, kind failure.Kind) {
	s.t.Helper()
	job := s.job(script)
	job.Step, job.Outputs = step, nil
	if kind == failure.Timeout {
		job.Timeout = 500 * time.Millisecond
	}
	result, err := s.Run(s.t.Context(), job, s.view, s.blobs)
	check(s.t, err)
	if got := s.countRuns(); got != want || result.Kind != kind {
		s.t.Errorf("%s ran %d times, want %d: %+v", script, got, want, result)
	}
}

// unseenGzip stands for an installed program that calls gzip.
const unseenGzip = `gz"ip"`

func repeatsWhenLinked(t *testing.T) {
	s := newSharerFor(t, share.Linked)
	s.expectRuns("", "gzip big set/sub/a", 1, "")
	s.expectRuns("", "echo see the other links", 1, "")
	s.expectRuns("pack", unseenGzip+" big", 2, "")
	s.expectRuns("pack", unseenGzip+" big", 1, "")
	s.expectRuns("edit", "echo >>big", 1, "")
	s.expectRuns("picky", "[ $(stat -c %h big) = 1 ]", 2, "")
	s.expectRuns("picky", "[ $(stat -c %h big) = 1 ]", 1, "")
	s.expectRuns("", unseenGzip+" big || exit 137", 1, failure.Memory)
	s.expectRuns("", unseenGzip+" big || sleep 100", 1, failure.Timeout)
	s.expectRuns("", "exit 3", 2, failure.Own)
	s.shortRun = 0
	s.expectRuns("", "exit 3", 1, failure.Own)
	s.expectRuns("", unseenGzip+" big", 2, "")
	s.expectRuns("", unseenGzip+" big 2>messages", 2, "")
}

func repeatsWhenOverlaid(t *testing.T) {
	s := newSharerFor(t, share.Overlaid)
	s.expectRuns("", "gzip big; rm -r set/sub", 1, "")
	s.expectRuns("", "exit 3", 1, failure.Own)
	s.expectRuns("move", `perl -e 'rename "set", "new" or die $!'`, 2, "")
	s.expectRuns("move", `perl -e 'rename "set", "new" or die $!'`, 1, "")
	if got := s.output(s.job(": ssh host; " + sharingProof)); got != proofs[share.Linked] {
		t.Errorf("a command with ssh has %q", got)
	}

	// This process stands for a daemon that is given the task's path.
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	var task sync.WaitGroup
	defer task.Wait()
	task.Go(func() { s.output(s.job(fmt.Sprintf(`printf %%s "$PWD" >'%s'; cat '%[1]s' >out`, pipe))) })
	path, err := os.ReadFile(pipe)
	check(t, err)
	if entries, err := os.ReadDir(string(path)); err == nil {
		t.Errorf("from outside, the folder holds %v", entries)
	}
	check(t, os.WriteFile(pipe, nil, 0o600))
}

func changedOriginalIsMissing(t *testing.T) {
	s := newSharerFor(t, share.Overlaid)
	for _, name := range []string{"other/big", "big"} {
		job := s.job(fmt.Sprintf("printf x | dd of='%s/%s' conv=notrunc; touch out", s.home, name))
		_, err := s.Run(t.Context(), job, s.view, s.blobs)
		if runs := s.countRuns(); failure.KindOf(err) != failure.Missing || runs != 1 {
			t.Errorf("%s: got %v after %d runs", name, err, runs)
		}
		s.set = s.input("set")
	}
}

// A stored output is removed like this when it has been published on another disk.
func removedOriginalIsStillRead(t *testing.T) {
	s := newSharerFor(t, share.Overlaid)
	script := fmt.Sprintf("rm '%s/big'; ", s.home)
	if os.Getuid() == 0 {
		// A remount empties the kernel's cache of names, as a want of memory does.
		script += `unshare -m sh -ec 'cd /; remount="mount --options-mode=ignore -o remount"; $remount "$0"
			umount -l "$0"; for layer in "$0"/layers/[0-9]; do $remount,ro "$layer"; done' "${PWD%/task}"; `
	}
	if got := s.output(s.job(script + "cat big >out")); got != bigBody || s.countRuns() != 1 {
		t.Errorf("got %d bytes, or the task was repeated", len(got))
	}
}

// publishingSource publishes one stored file when a task, having found it, looks for the next.
type publishingSource struct {
	*store.View
	file    store.Content
	publish func()
}

func (p publishingSource) Locate(ctx context.Context, content store.Content) (store.Placed, error) {
	if content.Ref != p.file.Ref {
		p.publish()
	}
	return p.View.Locate(ctx, content)
}

func originalMovesWhileStaged(t *testing.T) {
	s := newSharerFor(t, share.Overlaid)
	result, err := s.Run(t.Context(), s.job("cat big big >out"), s.view, s.blobs)
	check(t, err)
	made := result.Outputs[0]
	publish := sync.OnceFunc(func() {
		_, err := s.view.Publish(t.Context(), made, s.home+"/made", store.Observation{})
		check(t, err)
	})
	job := s.job(strings.ReplaceAll(strings.TrimSuffix(sharingProof, ">out"), "big", "made"))
	job.Inputs, job.Outputs = []File{{"made", made}, s.big}, nil
	result, err = s.Run(t.Context(), job, publishingSource{s.view, made, publish}, s.blobs)
	if err != nil || result.Tail != proofs[share.Overlaid] {
		t.Errorf("links and overlays: %q, %v", result.Tail, err)
	}
}

// An edit through mapped memory leaves no trace there, so the other tasks would take it for the input.
func TestNothingIsLinkedOnATmpfs(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "tierwise-test-")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { check(t, archive.Remove(dir)) })
	s := newSharer(t, testRunnerIn(t, dir), share.Linked)
	if got := s.output(s.job(sharingProof)); got != proofs[share.Private] {
		t.Errorf("links and overlays: %q", got)
	}
}

func oneCopyServesAllRunners(t *testing.T) {
	s := newSharerFor(t, share.Linked)
	s.sharing.RemoveUnused()
	other := *s
	other.testRunner = testRunnerIn(t, s.home)
	other.sharing.Best, other.sharing.MinFile, other.sharing.MinTotal = share.Linked, 1000, 1000
	inodes := make([]string, 6)
	var tasks sync.WaitGroup
	for i := range inodes {
		runner := []*sharer{s, &other}[i%2]
		tasks.Go(func() { inodes[i] = runner.output(s.job("stat -c %i big set/sub/a >out")) })
	}
	tasks.Wait()
	if runs := s.countRuns(); len(slices.Compact(inodes)) != 1 || runs != 6 || len(s.copies()) != 2 {
		t.Errorf("%d runs saw %q, and left %q", runs, inodes, s.copies())
	}
	check(t, s.Close())
	if left, _ := os.ReadDir(filepath.Join(s.dir, "shared")); len(left) > 0 {
		t.Errorf("there is still %v", left)
	}
}

// sharedInputs is a part of each engine's conformance.
func (in installed) sharedInputs(t *testing.T) {
	s := newSharer(t, in.testRunner(t, ""), share.Overlaid)
	job := s.job("")
	job.Container = in.image
	job.Script = sharingProof
	if got := s.output(job); got == proofs[share.Private] && kernelHasOverlays() {
		t.Error("the input is a copy")
	} else {
		t.Logf("links and overlays: %q", got)
	}
	job.Script = "echo more >>big; gzip set/sub/a; cat big >out"
	if got := s.output(job); got != bigBody+"more\n" {
		t.Errorf("got %d bytes", len(got))
	}
	if body, err := os.ReadFile(s.home + "/big"); string(body) != bigBody {
		t.Errorf("the user's file has changed (%v)", err)
	}
}

func TestClonesNeedNeitherLinksNorAnOverlay(t *testing.T) {
	mkfs, err := exec.LookPath("mkfs.xfs")
	if err != nil || os.Getuid() != 0 {
		t.Skip("it takes root and mkfs.xfs to make a disk with clones")
	}
	image, dir := filepath.Join(t.TempDir(), "disk"), t.TempDir()
	command(t, nil, "truncate", "-s", "300M", image)
	command(t, nil, mkfs, "-q", image)
	if out, err := exec.Command("mount", "-o", "loop", image, dir).CombinedOutput(); err != nil {
		t.Skipf("%s", out)
	}
	t.Cleanup(func() { command(t, nil, "umount", "--lazy", dir) })
	s := newSharer(t, testRunnerIn(t, dir), share.Overlaid)
	if got := s.output(s.job(sharingProof)); got != proofs[share.Private] {
		t.Errorf("links and overlays: %q", got)
	}
	const sharedBlocks = "xfs_bmap -v big set/outer set/sub/a | grep -c ' 1[01]*$' >out"
	if got := s.output(s.job(sharedBlocks)); got != "3\n" {
		t.Errorf("%q files are clones", got)
	}
	behavesAsCopies(t, s)
}
