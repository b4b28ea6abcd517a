package sitetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

func globbing(r diskRig) {
	files := []string{"b.fq", "a b.fq", ".c.fq", "d/e/f.fq", ".set-aside/g.fq", "d/.tierwise/h.fq", "i.txt"}
	for _, name := range files {
		r.write(name, "")
	}
	check(r, os.Symlink("d/e", r.path("link")))
	for _, c := range []struct {
		pattern, want string
		hidden        bool
	}{
		{pattern: "*.fq", want: "a b.fq|b.fq"},
		{pattern: "**/*.fq", want: "a b.fq|b.fq|d/e/f.fq|link/f.fq"},
		{pattern: "**/*.fq", want: ".c.fq|a b.fq|b.fq|d/e/f.fq|link/f.fq", hidden: true},
		{pattern: "{b,i}.*", want: "b.fq|i.txt"},
		{pattern: ".set-aside/*"},
		{pattern: "absent/*"},
		{pattern: "i.txt/below/*"},
	} {
		got, err := r.disk.Glob(r.Context(), r.path(c.pattern), c.hidden)
		if names := strings.ReplaceAll(strings.Join(got, "|"), r.top+"/", ""); err != nil || names != c.want {
			r.Errorf("%+v: got %s, %v", c, names, err)
		}
	}
	for _, pattern := range []string{"relative/*", r.path("[a")} {
		if _, err := r.disk.Glob(r.Context(), pattern, false); err == nil || !strings.Contains(err.Error(), pattern) {
			r.Errorf("%s: got %v", pattern, err)
		}
	}
}

func looking(r diskRig) {
	file := r.settled(r.write("data/a", "12345"))
	r.write("data/b", "678")
	check(r, os.Symlink("data", r.path("link")))
	check(r, os.Symlink("link/new/deeper", r.path("dangling")))
	check(r, exec.Command("mkfifo", r.path("pipe")).Run())
	// Only a site that does not read the file can repeat this lie.
	marked := file.Observation
	marked.Size = 99
	found, err := r.disk.Look(r.Context(), []store.Query{
		{Path: r.path("link/a"), Last: marked},
		{Path: r.path("link"), SizeOnly: true},
		{Path: r.path("dangling/x")},
		{Path: r.path("pipe")},
		{Path: "relative"},
	})
	check(r, err)
	for i, isRight := range []bool{
		found[0].Observation == marked && found[0].Bytes == 5 && found[0].Resolved == file.Path,
		found[1].Hash == "" && found[1].Stamp == "" && found[1].Bytes == 8 && found[1].Mode.IsDir(),
		found[2].Absent && found[2].Problem == "" && found[2].Resolved == r.path("data/new/deeper/x"),
		!found[3].Absent && strings.Contains(found[3].Problem, r.path("pipe")),
		strings.Contains(found[4].Problem, "relative"),
	} {
		if !isRight {
			r.Errorf("finding %d is %+v", i, found[i])
		}
	}
	ended, cancel := context.WithCancel(r.Context())
	cancel()
	if _, err := r.disk.Look(ended, []store.Query{{Path: file.Path}}); !errors.Is(err, context.Canceled) {
		r.Errorf("Look = %v, want it cancelled", err)
	}
}

// There are more paths than fit in one request.
func manyPaths(r diskRig) {
	queries := make([]store.Query, 9000)
	for i := range queries {
		queries[i].Path = r.path(strconv.Itoa(i))
	}
	r.write("8500", "here")
	found, err := r.disk.Look(r.Context(), queries)
	check(r, err)
	for i, query := range queries {
		if found[i].Resolved != query.Path || found[i].Absent != (i != 8500) {
			r.Fatalf("%s: got %+v", query.Path, found[i])
		}
	}
}

func registering(r diskRig) {
	file := r.settled(r.write("file", "the user's"))
	folder := r.settled(filepath.Dir(r.write("folder/inner", " own")))
	expectServed(r.T, r.files, file.Ref, false)
	for range 2 {
		check(r, r.disk.Register(r.Context(), []store.Placed{file, folder}))
	}
	inputs := []worker.File{{Path: "a", Content: file.Content()}, {Path: "b", Content: folder.Content()}}
	r.publish(r.make(r.openedDisk, "cat a b/inner >out; echo spoilt >a", inputs...), "out", store.Observation{})
	r.expect(r.path("out"), "the user's own")

	r.publish(file.Content(), "copy", store.Observation{})
	r.expect(file.Path, "the user's")
	listed, err := r.files.List(r.Context())
	if err != nil || !slices.Contains(listed, file.Ref) || !slices.Contains(listed, folder.Ref) {
		r.Errorf("List = %v, %v", listed, err)
	}
	r.write("folder/inner", " OWN")
	expectServed(r.T, r.files, folder.Ref, false)
	if listed, _ := r.files.List(r.Context()); slices.Contains(listed, folder.Ref) {
		r.Error("a folder that has changed is still listed")
	}
	_, err = r.files.Remove(r.Context(), []store.Ref{file.Ref}, 0)
	check(r, err)
	expectServed(r.T, r.files, file.Ref, false)
	r.expect(file.Path, "the user's")
	r.expect(r.path("copy"), "the user's")
}

func publishing(r diskRig) {
	content := r.make(r.openedDisk, "head -c 2000000 /dev/zero >out; chmod 640 out; touch -t 202001020000 out")
	blob := r.stored(content.Ref)
	r.write("out", "the user's")
	done := r.publish(content, "out", store.Observation{})
	r.expectMoved(blob, r.path("out"))
	r.expect(done.SetAside, "the user's")
	expectServed(r.T, r.files, content.Ref, true)
	found := r.look(store.Query{Path: r.path("out"), Last: done.Observation, Output: true, SizeOnly: true})
	if found.Content() != content || r.stored(content.Ref) != nil {
		r.Errorf("the output is %+v, want %+v and no blob", found, content)
	}

	if next := r.publish(r.make(r.openedDisk, "echo next >out"), "out", done.Observation); next.SetAside != "" {
		r.Errorf("a run's own output was set aside, to %s", next.SetAside)
	}
	_, err := r.disk.Publish(r.Context(), content, r.path("never"), store.Observation{})
	if failure.KindOf(err) != failure.Missing || !strings.Contains(err.Error(), r.path("never")) {
		r.Errorf("with content that has gone, Publish = %v", err)
	}
}

func publishingAFolder(r diskRig) {
	var written store.Observation
	for _, name := range []string{"first", "second"} {
		content := r.make(r.openedDisk, fmt.Sprintf("mkdir out; echo %s >out/%[1]s; ln -s %[1]s out/link", name))
		tree := r.stored(content.Ref)
		expectServed(r.T, r.files, content.Ref, true)
		done := r.publish(content, "new/out", written)
		written = done.Observation
		r.expectMoved(tree, r.path("new/out"))
		r.expect(r.path("new/out/link"), name+"\n")
		expectServed(r.T, r.files, content.Ref, true)
		if done.SetAside != "" || r.stored(content.Ref) != nil {
			r.Errorf("set aside %q; still stored: %v", done.SetAside, r.stored(content.Ref) != nil)
		}
	}
}

// The answer to a call may be lost with its connection, and the call may then overlap its repetition.
func publishingAgain(r diskRig) {
	content := r.make(r.openedDisk, "echo once >out")
	blob := r.stored(content.Ref)
	r.write("out", "the user's")
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			done, err := r.disk.Publish(r.Context(), content, r.path("out"), store.Observation{})
			aside, _ := os.ReadFile(done.SetAside)
			if err != nil || done.Ref != content.Ref || string(aside) != "the user's" {
				r.Errorf("Publish = %+v, %v", done, err)
			}
		})
	}
	calls.Wait()
	r.expectMoved(blob, r.path("out"))
}

func clearingAndRemoving(r diskRig) {
	content := r.make(r.openedDisk, "echo cleared >out")
	written := r.publish(content, "out", store.Observation{}).Observation
	for _, want := range []bool{true, false} {
		if removed, err := r.disk.RemoveOutput(r.Context(), r.path("out"), written); err != nil || removed != want {
			r.Errorf("RemoveOutput = %v, %v; want %v", removed, err, want)
		}
	}
	r.write("out", "edited!\n")
	if removed, err := r.disk.RemoveOutput(r.Context(), r.path("out"), written); err != nil || removed {
		r.Errorf("with an edited output, RemoveOutput = %v, %v", removed, err)
	}
	aside, err := r.disk.ClearStale(r.Context(), content, r.path("out"), written)
	check(r, err)
	r.expect(aside, "edited!\n")
}
