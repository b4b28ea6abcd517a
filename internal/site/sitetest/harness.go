package sitetest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/run/fleet"
	"github.com/tierwise/tierwise/internal/run/fleet/watch"
	"github.com/tierwise/tierwise/internal/site/lambda"
	"github.com/tierwise/tierwise/internal/site/local"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// ServeIfWorker turns the test binary into the worker when a fleet or Lambda's emulator has started
// it as one. Call it first in TestMain.
func ServeIfWorker() {
	if lambda.IsRuntime() {
		fmt.Fprintln(os.Stderr, lambda.Serve())
		os.Exit(1)
	}
	if len(os.Args) != 5 || os.Args[1] != "worker" {
		return
	}
	var err error
	if os.Args[2] == watch.Role {
		err = fleet.Watch(context.Background())
	} else {
		err = local.Serve(context.Background(), platform.Kind(os.Args[2]), os.Args[4])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Local is a site that runs as a process on this machine.
func Local(name string, kind platform.Kind) platform.Site {
	s := platform.NewSite(name, kind)
	s.Reach.Local = true
	return s
}

// S3 is a store named "store" in a bucket.
func S3(reach platform.S3) platform.Site {
	s := platform.NewSite("store", platform.Store)
	s.Reach.S3 = &reach
	return s
}

// NewFleet returns a fleet of a device named "device" and the given sites, with its state in dir.
// Unless one of them is a store, it has a local one named "store". It is closed when the test ends.
func NewFleet(t testing.TB, dir string, sites ...platform.Site) *fleet.Fleet {
	t.Helper()
	return NewFleetWith(t, fleet.Config{StateDir: dir}, sites...)
}

// NewFleetWith is NewFleet with more settings. It fills in the platform.
func NewFleetWith(t testing.TB, cfg fleet.Config, sites ...platform.Site) *fleet.Fleet {
	t.Helper()
	given := []platform.Site{platform.NewSite("device", platform.Device)}
	if !slices.ContainsFunc(sites, func(s platform.Site) bool { return s.IsStore() }) {
		given = append(given, Local("store", platform.Store))
	}
	cfg.Platform = &platform.Platform{Sites: append(given, sites...)}
	f, err := fleet.New(cfg)
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	return f
}

// Lifeline is a named pipe that shows when a task's processes have begun and when all have ended.
// Unlike a process id, it is not fooled by zombies.
type Lifeline struct {
	path        string
	held, freed chan struct{}
}

// NewLifeline makes a lifeline for one task.
func NewLifeline(t testing.TB) *Lifeline {
	t.Helper()
	l := &Lifeline{path: filepath.Join(t.TempDir(), "lifeline"), held: make(chan struct{}), freed: make(chan struct{})}
	check(t, exec.Command("mkfifo", l.path).Run())
	go func() {
		pipe, err := os.Open(l.path)
		if err != nil {
			return
		}
		defer pipe.Close()
		close(l.held)
		_, _ = io.Copy(io.Discard, pipe)
		close(l.freed)
	}()
	return l
}

// Hold is a line of script after which the shell and all that it starts hold the lifeline.
func (l *Lifeline) Hold() string { return fmt.Sprintf("exec 9>'%s'\n", l.path) }

// AwaitHeld waits until the task has reached Hold.
func (l *Lifeline) AwaitHeld(t testing.TB) {
	t.Helper()
	await(t, l.held, "the task never began")
}

// AwaitFreed waits until every process that held the lifeline has ended.
func (l *Lifeline) AwaitFreed(t testing.TB) {
	t.Helper()
	await(t, l.freed, "a process of the task is still running")
}

// patience only turns a hang into a message.
const patience = 2 * time.Minute

func await(t testing.TB, event <-chan struct{}, complaint string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(patience):
		t.Fatal(complaint)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// subject is the site under test and the fleet around it.
type subject struct {
	Options
	spec  platform.Site
	state string
	fleet *fleet.Fleet
	// holder is the site that holds the subject's files.
	holder string
}

// rig is a subject as seen from one test.
type rig struct {
	*testing.T
	*subject
}

// another is a second fleet on the same folders, as another process would make.
func (r rig) another() *fleet.Fleet {
	if r.spec.IsDevice() {
		return NewFleet(r, r.state, r.Store)
	}
	return NewFleet(r, r.state, r.Store, r.spec)
}

func (r rig) has(content store.Content) bool {
	r.Helper()
	has, err := r.fleet.Has(r.Context(), r.holder, content.Ref)
	check(r, err)
	return has
}

var jobs atomic.Int64

func job(script string, inputs []worker.File, outputs ...string) worker.Job {
	return worker.Job{
		Name: fmt.Sprintf("job-%d", jobs.Add(1)), Script: script, Inputs: inputs, Outputs: outputs, Cores: 1,
	}
}

// userFile writes a file on the device and returns its path.
func (r rig) userFile(body string, mode fs.FileMode) string {
	r.Helper()
	path := filepath.Join(r.TempDir(), "file")
	check(r, os.WriteFile(path, []byte(body), mode))
	return path
}

func (r rig) imported(path string) store.Content {
	r.Helper()
	seen, err := r.fleet.Import(r.Context(), workflow.Location{Path: path}, store.Observation{})
	check(r, err)
	return seen.Content()
}

// send brings a file or folder of the device to the site, to be the input name.
func (r rig) send(name, path string) worker.File {
	r.Helper()
	content := r.imported(path)
	_, err := r.fleet.Move(r.Context(), content.Ref, "device", r.holder)
	check(r, err)
	return worker.File{Path: name, Content: content}
}

func (r rig) input(name, body string) worker.File {
	r.Helper()
	return r.send(name, r.userFile(body, 0o644))
}

func (r rig) run(j worker.Job) worker.Result {
	r.Helper()
	result, err := r.fleet.Run(r.Context(), r.spec.Name, j)
	check(r, err)
	return result
}

func (r rig) succeed(j worker.Job) worker.Result {
	r.Helper()
	result := r.run(j)
	if result.Failure != "" || result.Exit != 0 || len(result.Outputs) != len(j.Outputs) {
		r.Fatalf("the job did not succeed: %+v", result)
	}
	return result
}

// fetch brings an output back to the device and returns its path there.
func (r rig) fetch(content store.Content) string {
	r.Helper()
	_, err := r.fleet.Move(r.Context(), content.Ref, r.holder, "device")
	check(r, err)
	path := filepath.Join(r.TempDir(), "new", "output")
	_, err = r.fleet.Publish(r.Context(), content, workflow.Location{Path: path}, store.Observation{})
	check(r, err)
	return path
}

func (r rig) expectFile(path, want string) {
	r.Helper()
	got, err := os.ReadFile(path)
	check(r, err)
	if string(got) != want {
		r.Errorf("%s holds %.200q, want %.200q", filepath.Base(path), got, want)
	}
}

// onDisk returns the paths, in the site's folders, whose last element matches a pattern.
func (r rig) onDisk(pattern string) (paths []string) {
	roots := append([]string{r.state}, r.Dirs...)
	if r.spec.Reach.Slurm != nil && r.spec.Reach.Slurm.Dir != "" {
		roots = append(roots, r.spec.Reach.Slurm.Dir)
	}
	if r.spec.Reach.SSH != nil {
		roots = append(roots, r.spec.Reach.SSH.Dir)
	}
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if matched, _ := filepath.Match(pattern, filepath.Base(path)); matched {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// inBucket is onDisk for the keys of an S3 store.
func (r rig) inBucket(pattern string) []string {
	if r.Store.Reach.S3 == nil {
		return nil
	}
	return slices.DeleteFunc(minio.Keys(r, *r.Store.Reach.S3), func(key string) bool {
		matched, _ := path.Match(pattern, path.Base(key))
		return !matched
	})
}

func (r rig) expectNoUploads() {
	r.Helper()
	for _, key := range r.inBucket("*") {
		if strings.Contains(key, "/uploads/") {
			r.Errorf("left in the bucket: %s", key)
		}
	}
}

// kept returns the files and objects whose names match a pattern.
func (r rig) kept(pattern string) []string { return append(r.onDisk(pattern), r.inBucket(pattern)...) }

// damage flips a bit in the stored copies of a blob. In a packed folder, it is one of a header, and in
// a tree, one of the first file.
func (r rig) damage(ref store.Ref) {
	r.Helper()
	paths := r.onDisk(string(ref.Hash))
	for _, tree := range r.onDisk(string(ref.Hash) + "-*.tree") {
		files, err := os.ReadDir(tree)
		check(r, err)
		paths = append(paths, filepath.Join(tree, files[0].Name()))
	}
	keys := r.inBucket(string(ref.Hash))
	if len(paths)+len(keys) == 0 {
		r.Fatal("the blob is not stored")
	}
	for _, key := range keys {
		body := minio.Read(r, *r.Store.Reach.S3, key)
		body[0] ^= 1
		minio.Write(r, *r.Store.Reach.S3, key, body)
	}
	for _, path := range paths {
		body, err := os.ReadFile(path)
		check(r, err)
		body[0] ^= 1
		check(r, os.WriteFile(path, body, 0o600))
	}
}
