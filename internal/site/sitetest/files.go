package sitetest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/workflow"
)

func awkwardNames(r rig) {
	names := []string{"a b", "a;b", "3'x", "-n", "$x", "é", "50%?#", "two\nlines"}
	j := job(`for f in ./*; do [ -d "$f" ] || tr a-z A-Z <"$f" >"out dir/$f"; done`, nil)
	for i, name := range names {
		j.Inputs = append(j.Inputs, r.input(name, fmt.Sprint("file ", i)))
		j.Outputs = append(j.Outputs, "out dir/"+name)
	}
	for i, output := range r.succeed(j).Outputs {
		r.expectFile(r.fetch(output), fmt.Sprint("FILE ", i))
	}
}

func largeAndEmptyFiles(r rig) {
	// This is more than any window or buffer on the way.
	large := strings.Repeat("0123456789abcde\n", 400_000)
	inputs := []worker.File{r.input("large", large), r.input("empty", "")}
	result := r.succeed(job("{ cat large empty; echo end; } >more; : >none; : >twin", inputs, "more", "none", "twin"))
	for i, want := range []string{large + "end\n", "", ""} {
		r.expectFile(r.fetch(result.Outputs[i]), want)
	}
}

func largeJob(r rig) {
	// This is more than Lambda takes in a request.
	body := strings.Repeat("0123456789abcde\n", 450_000)
	j := job("wc -c <text | tr -d ' ' >out", nil, "out")
	j.Texts = []worker.Text{{Path: "text", Body: []byte(body)}}
	r.expectFile(r.fetch(r.succeed(j).Outputs[0]), fmt.Sprintln(len(body)))
	r.expectNoUploads()
}

func executableBits(r rig) {
	const body = "#!/bin/sh\necho ran\n"
	inputs := []worker.File{r.send("bin/tool", r.userFile(body, 0o755)), r.input("same", body)}
	j := job("set -e; bin/tool; test ! -x same; echo x >plain; echo x >program; chmod +x program", inputs, "plain",
		"program")
	j.Needs = []string{"bin/tool", "chmod"}
	result := r.succeed(j)
	if result.Tail != "ran\n" {
		r.Errorf("the tool printed %q", result.Tail)
	}
	for i, want := range []bool{false, true} {
		info, err := os.Stat(r.fetch(result.Outputs[i]))
		check(r, err)
		if got := info.Mode()&0o100 != 0; got != want {
			r.Errorf("%s has mode %v", j.Outputs[i], info.Mode())
		}
	}
}

func folders(r rig) {
	dir := filepath.Join(r.TempDir(), "folder")
	r.Cleanup(func() { check(r, archive.Remove(dir)) })
	check(r, errors.Join(
		os.MkdirAll(filepath.Join(dir, "empty"), 0o750),
		os.Mkdir(filepath.Join(dir, "locked"), 0o755),
		os.WriteFile(filepath.Join(dir, "locked", "a b"), []byte("deep"), 0o640),
		os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\n"), 0o755),
		os.Symlink("locked/a b", filepath.Join(dir, "link")),
		os.Symlink("nowhere", filepath.Join(dir, "dangling")),
		os.Chmod(filepath.Join(dir, "locked"), 0o555),
	))
	in := r.send("in", dir)
	const script = "set -e; in/tool; mv in same; mkdir bare changed; cp -RPp same/. changed; echo new >changed/new"
	result := r.succeed(job(script, []worker.File{in}, "same", "bare", "changed"))
	if !result.Outputs[0].Same(in.Content) {
		r.Errorf("an unchanged folder went in as %+v and came out as %+v", in.Content, result.Outputs[0])
	}
	if entries, err := os.ReadDir(r.fetch(result.Outputs[1])); err != nil || len(entries) != 0 {
		r.Errorf("the empty folder holds %v (%v)", entries, err)
	}

	back := r.fetch(result.Outputs[2])
	r.Cleanup(func() { check(r, archive.Remove(back)) })
	r.expectFile(filepath.Join(back, "new"), "new\n")
	r.expectFile(filepath.Join(back, "link"), "deep")
	check(r, os.Remove(filepath.Join(back, "new")))
	if !r.imported(back).Same(in.Content) {
		r.Error("the folder came back with other names, links or modes")
	}
}

func folderOutput(r rig) {
	made := r.succeed(job(`set -e; mkdir -p out/empty/deeper out/private; cd out
echo secret >private/key; echo run >tool; ln -s private/key link; ln -s ../nowhere dangling; ln -s empty shortcut
chmod 600 private/key; chmod 700 private; chmod 751 tool; chmod 750 empty/deeper`, nil, "out"))
	back := r.fetch(made.Outputs[0])
	cases := map[string]os.FileMode{
		"empty/deeper": os.ModeDir | 0o750, "private": os.ModeDir | 0o700, "private/key": 0o600, "tool": 0o751,
	}
	for name, want := range cases {
		info, err := os.Lstat(filepath.Join(back, name))
		check(r, err)
		if info.Mode() != want {
			r.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
		}
	}
	for name, want := range map[string]string{"link": "private/key", "dangling": "../nowhere", "shortcut": "empty"} {
		if target, err := os.Readlink(filepath.Join(back, name)); target != want {
			r.Errorf("%s leads to %q (%v), want %q", name, target, err, want)
		}
	}
}

func nestedPaths(r rig) {
	folder := filepath.Dir(r.userFile("within", 0o644))
	inputs := []worker.File{r.input("data/file", "within"), r.send("data", folder), r.input("data/file", "within")}
	result := r.succeed(job("cp data/file out/sub/copy", inputs, "out/sub/copy", "out"))
	r.expectFile(r.fetch(result.Outputs[0]), "within")
	r.expectFile(filepath.Join(r.fetch(result.Outputs[1]), "sub", "copy"), "within")
}

func privateFolder(r rig) {
	j := job(`set -e
seen=$(find . | LC_ALL=C sort; cat .tierwise/list; cat)
echo "$seen" >out/deep/seen
mkdir -p litter/locked; touch litter/locked/file; chmod 500 litter/locked; chmod 0 litter
pwd`, []worker.File{r.input("in/a", "a")}, "out/deep/seen")
	j.Texts = []worker.Text{{Path: ".tierwise/list", Body: []byte("listed\n")}}
	result := r.succeed(j)
	r.expectFile(r.fetch(result.Outputs[0]),
		".\n./.tierwise\n./.tierwise/list\n./in\n./in/a\n./out\n./out/deep\nlisted\n")
	dir := strings.TrimSpace(result.Tail)
	if _, err := os.Stat(filepath.Dir(dir)); !filepath.IsAbs(dir) || !errors.Is(err, os.ErrNotExist) {
		r.Errorf("the task's folder %q is still there (%v)", dir, err)
	}
}

func inputsAreCopies(r rig) {
	body := strings.Repeat("precious ", 20_000)
	path := r.userFile(body, 0o444)
	inputs := []worker.File{r.send("in", path)}
	r.succeed(job("set -e; echo spoilt >in; chmod 777 in", inputs))
	r.expectFile(path, body)
	result := r.succeed(job("cp in out", inputs, "out"))
	if result.Outputs[0].Ref != inputs[0].Ref {
		r.Error("one task changed the input of the next")
	}
}

func linkedOutputs(r rig) {
	outside := r.userFile("not the task's", 0o644)
	const script = "set -e; echo own >real; ln -s real alias; ln -s '%s' soft; rmdir via; ln -s '%s' via"
	j := job(fmt.Sprintf(script, outside, filepath.Dir(outside)),
		nil, "real", "alias", "soft", "via/file")
	result := r.succeed(j)
	for i, want := range []string{"own\n", "own\n", "not the task's", "not the task's"} {
		r.expectFile(r.fetch(result.Outputs[i]), want)
	}
	r.expectFile(outside, "not the task's")
}

func crossesOnce(r rig) {
	content := r.imported(r.userFile(strings.Repeat("once ", 100_000), 0o644))
	var sent atomic.Int32
	var moves sync.WaitGroup
	for range 8 {
		moves.Go(func() {
			moved, err := r.fleet.Move(r.Context(), content.Ref, "device", r.holder)
			if err != nil || moved.Relayed {
				r.Errorf("Move = %+v, %v", moved, err)
			}
			if moved.Sent {
				sent.Add(1)
			}
		})
	}
	moves.Wait()
	if r.spec.IsDevice() {
		if sent.Load() != 0 {
			r.Error("the device sent a file to itself")
		}
		return
	}
	if sent.Load() != 1 {
		r.Errorf("the file crossed %d times", sent.Load())
	}
	nextRun := r.another()
	if moved, err := nextRun.Move(r.Context(), content.Ref, "device", r.holder); err != nil || moved.Sent {
		r.Errorf("in the next run, Move = %+v, %v", moved, err)
	}
}

func corruptData(r rig) {
	produce := func() store.Content { return r.succeed(job("echo soon to be damaged >out", nil, "out")).Outputs[0] }
	content := produce()
	use := func() worker.Job { return job("cat in", []worker.File{{Path: "in", Content: content}}) }

	r.damage(content.Ref)
	result, err := r.fleet.Run(r.Context(), r.spec.Name, use())
	if !errors.Is(err, failure.ErrCorrupt) || failure.KindOf(err) != failure.Missing || result.Tail != "" {
		r.Errorf("with a damaged input, Run = %+v, %v", result, err)
	}
	if left := r.kept(string(content.Hash)); len(left) > 0 || r.has(content) {
		r.Errorf("the damaged blob was kept, so it would never be sent again: %v", left)
	}

	r.damage(produce().Ref)
	path := filepath.Join(r.TempDir(), "result")
	_, err = r.fleet.Move(r.Context(), content.Ref, r.holder, "device")
	if err == nil {
		_, err = r.fleet.Publish(r.Context(), content, workflow.Location{Path: path}, store.Observation{})
	}
	_, absent := os.Stat(path)
	if !errors.Is(err, failure.ErrCorrupt) || failure.KindOf(err) != failure.Missing || absent == nil ||
		r.has(content) {
		r.Errorf("a damaged output was brought back (%v)", err)
	}

	produce()
	if result := r.succeed(use()); result.Tail != "soon to be damaged\n" {
		r.Errorf("once made again, the file reads %q", result.Tail)
	}
}

func corruptFolder(r rig) {
	content := r.succeed(job("mkdir out; head -c 500000 /dev/zero >out/damaged", nil, "out")).Outputs[0]
	r.damage(content.Ref)
	_, err := r.fleet.Run(r.Context(), r.spec.Name, job("true", []worker.File{{Path: "in", Content: content}}))
	if failure.KindOf(err) != failure.Missing || r.has(content) {
		r.Errorf("Run = %v; want the folder missing from then on", err)
	}
}

func changedInput(r rig) {
	path := r.userFile("as it was read", 0o644)
	content := r.imported(path)
	info, err := os.Stat(path)
	check(r, err)
	// Neither size nor time gives this change away.
	check(r, os.WriteFile(path, []byte("as it is today"), 0o644))
	check(r, os.Chtimes(path, info.ModTime(), info.ModTime()))
	_, err = r.fleet.Move(r.Context(), content.Ref, "device", r.holder)
	if err == nil {
		_, err = r.fleet.Run(r.Context(), r.spec.Name, job("true", []worker.File{{Path: "in", Content: content}}))
	}
	if err == nil || !strings.Contains(err.Error(), path) {
		r.Errorf("got %v, want an error that names the changed file", err)
	}
	if kept := r.kept(string(content.Hash)); len(kept) > 0 {
		r.Errorf("the changed file was stored under its old hash: %v", kept)
	}
}

func missingInput(r rig) {
	ref, err := store.Sum(r.Context(), strings.NewReader("never sent"))
	check(r, err)
	_, err = r.fleet.Run(r.Context(), r.spec.Name,
		job("true", []worker.File{{Path: "absent.txt", Content: store.Content{Ref: ref}}}))
	if !errors.Is(err, failure.ErrMissing) || failure.KindOf(err) != failure.Missing ||
		!strings.Contains(err.Error(), "absent.txt") {
		r.Errorf("Run = %v, want an error that names the missing input", err)
	}
}

func malformedJobs(r rig) {
	in := r.input("in", "fine")
	for name, spoil := range map[string]func(*worker.Job){
		"name":        func(j *worker.Job) { j.Name = "../up" },
		"input path":  func(j *worker.Job) { j.Inputs[0].Path = "../in" },
		"input hash":  func(j *worker.Job) { j.Inputs[0].Hash = "../in" },
		"text path":   func(j *worker.Job) { j.Texts = []worker.Text{{Path: "a/../../text"}} },
		"output path": func(j *worker.Job) { j.Outputs = []string{"/out"} },
		"variable":    func(j *worker.Job) { j.Env = []worker.Variable{{Name: "A=B"}} },
	} {
		j := job("echo ran", []worker.File{in})
		spoil(&j)
		result, err := r.fleet.Run(r.Context(), r.spec.Name, j)
		if err == nil || result.Exit != -1 {
			r.Errorf("with a bad %s, Run = %+v, %v", name, result, err)
		}
	}
}
