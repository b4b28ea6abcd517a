package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const deviceOnly = "sites: {laptop: {kind: device, cores: 2}}\n"

// touches is a folder with n tasks that each touch a file, and a join, for both tierwise and make.
type touches struct {
	program
	folder string
}

func (p program) newTouches(parent string, n int) (touches, error) {
	folder, err := os.MkdirTemp(parent, "touch")
	if err != nil {
		return touches{}, err
	}
	var names strings.Builder
	for i := range n {
		fmt.Fprintf(&names, " t%d", i+1)
	}
	return touches{p, folder}, writeFiles(folder,
		"platform.yaml", deviceOnly,
		"workflow.yaml", fmt.Sprintf(`tasks:
  touch: {each: {n: {range: [1, %d]}}, outputs: "t{n}", run: "touch {outputs}"}
  join: {inputs: {from: touch}, outputs: all, run: touch all}
`, n),
		"Makefile", "all:"+names.String()+"\n\ttouch all\nt%:\n\ttouch $@\n")
}

// writeFiles takes names and contents in turn.
func writeFiles(folder string, files ...string) error {
	for pair := range slices.Chunk(files, 2) {
		if err := os.WriteFile(folder+"/"+pair[0], []byte(pair[1]), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (t touches) tierwise() (usage, error) { return t.run("run", t.folder) }
func (t touches) make() (usage, error)     { return runMake(t.folder) }

func runMake(folder string) (usage, error) {
	return measure(exec.Command("make", "-s", "-j2", "-C", folder))
}

// compareTouches returns the medians of a first run, of make, and of a rerun with nothing to do.
func (p program) compareTouches(dir string, tasks, repeats int) (own, other, rerun usage, err error) {
	var ours, theirs, reruns []usage
	for range repeats {
		forUs, errUs := p.newTouches(dir, tasks)
		forMake, errMake := p.newTouches(dir, tasks)
		if err := errors.Join(errUs, errMake); err != nil {
			return own, other, rerun, err
		}
		for _, m := range []struct {
			into *[]usage
			do   func() (usage, error)
		}{{&theirs, forMake.make}, {&ours, forUs.tierwise}, {&reruns, forUs.tierwise}} {
			used, err := m.do()
			if err != nil {
				return own, other, rerun, err
			}
			*m.into = append(*m.into, used)
		}
	}
	return middle(ours), middle(theirs), middle(reruns), nil
}

// overhead sets a run of tasks that do next to nothing against make, and shows how it scales.
func (b *commandTables) overhead() error {
	p, err := buildProgram()
	if err != nil {
		return err
	}
	defer p.remove()
	printHeader("tasks", "tierwise", "for each task", "make -j2", "ratio", "peak memory", "rerun with nothing to do")
	for _, size := range []struct{ tasks, repeats int }{{500, 7}, {10_000, 1}, {100_000, 1}} {
		if size.tasks > b.largest {
			continue
		}
		own, other, rerun, err := p.compareTouches(p.dir, size.tasks, size.repeats)
		if err != nil {
			return err
		}
		millisecondsEach := 1000 * own.seconds / float64(size.tasks)
		fmt.Printf("| %d | %.2f s | %.2f ms | %.2f s | %.1f× | %.0f MiB | %.2f s |\n", size.tasks, own.seconds,
			millisecondsEach, other.seconds, own.seconds/other.seconds, own.mebibytes, rerun.seconds)
	}
	return nil
}

func middle(runs []usage) usage {
	slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.seconds, b.seconds) })
	return runs[len(runs)/2]
}
