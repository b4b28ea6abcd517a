package sitetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// Machine is a site on which the user has files of their own.
type Machine interface {
	site.Site
	UserFiles() store.Disk
}

// OpenMachine opens a site that keeps its own files in dir.
type OpenMachine func(t *testing.T, dir string) Machine

// RunDisk holds a machine to the contracts of store.Disk, store.Collector and store.Borrower.
func RunDisk(t *testing.T, open OpenMachine) {
	first := openDisk(t, open, t.TempDir())
	second := openDisk(t, open, t.TempDir())
	for _, test := range []struct {
		name string
		run  func(diskRig)
	}{
		{"glob", globbing},
		{"look", looking},
		{"many paths", manyPaths},
		{"register", registering},
		{"publish", publishing},
		{"publish a folder", publishingAFolder},
		{"publish again", publishingAgain},
		{"clear and remove", clearingAndRemoving},
		{"collect", func(r diskRig) { RunCollector(r.T, r.files) }},
		{"borrow", borrowing},
		{"borrow a file", borrowingAFile},
	} {
		t.Run(test.name, func(t *testing.T) {
			top, err := filepath.EvalSymlinks(t.TempDir())
			check(t, err)
			test.run(diskRig{T: t, openedDisk: first, other: second, top: top})
		})
	}
}

// machineFiles is the Store of a Machine.
type machineFiles interface {
	CollectedStore
	store.Borrower
}

type openedDisk struct {
	Machine
	dir   string
	disk  store.Disk
	files machineFiles
}

func openDisk(t *testing.T, open OpenMachine, dir string) openedDisk {
	m := open(t, dir)
	t.Cleanup(func() { check(t, m.Close()) })
	files, ok := m.Files().(machineFiles)
	if !ok {
		t.Fatal("the site's files are not a Collector and a Borrower")
	}
	return openedDisk{Machine: m, dir: dir, disk: m.UserFiles(), files: files}
}

// diskRig is a machine as seen from one test, which has the folder top to itself.
type diskRig struct {
	*testing.T
	openedDisk
	// other shares the machine's file system.
	other openedDisk
	top   string
}

func (r diskRig) path(name string) string { return filepath.Join(r.top, name) }

func (r diskRig) write(name, body string) string {
	r.Helper()
	check(r, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	check(r, os.WriteFile(r.path(name), []byte(body), 0o644))
	return r.path(name)
}

func (r diskRig) expect(path, want string) {
	r.Helper()
	rig{T: r.T}.expectFile(path, want)
}

func (r diskRig) look(query store.Query) store.Finding {
	r.Helper()
	found, err := r.disk.Look(r.Context(), []store.Query{query})
	check(r, err)
	return found[0]
}

// settled waits until a file is old enough to have a stamp.
func (r diskRig) settled(path string) store.Placed {
	r.Helper()
	var found store.Finding
	Eventually(r, "the file never got a stamp", func() bool {
		found = r.look(store.Query{Path: path})
		return found.Stamp != ""
	})
	return store.Placed{Path: path, Observation: found.Observation}
}

// make runs a script that writes out.
func (r diskRig) make(on openedDisk, script string, inputs ...worker.File) store.Content {
	r.Helper()
	result, err := on.Run(r.Context(), job(script, inputs, "out"))
	if err != nil || result.Failure != "" {
		r.Fatalf("the job did not succeed: %+v, %v", result, err)
	}
	return result.Outputs[0]
}

func (r diskRig) publish(content store.Content, name string, written store.Observation) store.Publication {
	r.Helper()
	done, err := r.disk.Publish(r.Context(), content, r.path(name), written)
	check(r, err)
	return done
}

// stored returns the blob or the tree that a site keeps of some content, or nil.
func (o openedDisk) stored(ref store.Ref) (found fs.FileInfo) {
	_ = filepath.Walk(o.dir, func(_ string, info fs.FileInfo, err error) error {
		tree := fmt.Sprintf("%s-%d.tree", ref.Hash, ref.Size)
		if err == nil && (info.Name() == string(ref.Hash) || info.Name() == tree) {
			found = info
		}
		return nil
	})
	return found
}

// expectMoved fails the test unless path is the very file or folder that was stored.
func (r diskRig) expectMoved(stored fs.FileInfo, path string) {
	r.Helper()
	if info, err := os.Stat(path); err != nil || stored == nil || !os.SameFile(stored, info) {
		r.Errorf("%s is not what was stored (%v)", path, err)
	}
}

func expectServed(t *testing.T, s store.Store, ref store.Ref, want bool) {
	t.Helper()
	has, err := s.Has(t.Context(), ref)
	check(t, err)
	r, err := s.Get(t.Context(), ref)
	var got store.Ref
	if err == nil {
		defer r.Close()
		got, err = store.Sum(t.Context(), r)
	}
	if has != want || want && (err != nil || got != ref) || !want && !errors.Is(err, failure.ErrMissing) {
		t.Errorf("Has = %v and Get gives %v, %v; want it served: %v", has, got, err, want)
	}
}
