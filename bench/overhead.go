package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// touches is a folder with n tasks that each touch a file, and a join, for both tierwise and make.
type touches struct {
	program
	folder string
}

func (p program) newTouches(n int) (touches, error) {
	folder, err := os.MkdirTemp(p.dir, "touch")
	if err != nil {
		return touches{}, err
	}
	var names strings.Builder
	for i := range n {
		fmt.Fprintf(&names, " t%d", i+1)
	}
	return touches{p, folder}, writeFiles(folder,
		"platform.yaml", "sites: {laptop: {kind: device, cores: 2}}\n",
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
func (t touches) make() (usage, error) {
	return measure(exec.Command("make", "-s", "-j2", "-C", t.folder))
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
		var ours, theirs, reruns []usage
		for range size.repeats {
			own, err := p.newTouches(size.tasks)
			if err != nil {
				return err
			}
			other, err := p.newTouches(size.tasks)
			if err != nil {
				return err
			}
			for _, m := range []struct {
				into *[]usage
				do   func() (usage, error)
			}{{&theirs, other.make}, {&ours, own.tierwise}, {&reruns, own.tierwise}} {
				used, err := m.do()
				if err != nil {
					return err
				}
				*m.into = append(*m.into, used)
			}
		}
		own := middle(ours)
		other := middle(theirs)
		millisecondsEach := 1000 * own.seconds / float64(size.tasks)
		fmt.Printf("| %d | %.2f s | %.2f ms | %.2f s | %.1f× | %.0f MiB | %.2f s |\n", size.tasks, own.seconds,
			millisecondsEach, other.seconds, own.seconds/other.seconds, own.mebibytes, middle(reruns).seconds)
	}
	return nil
}

func middle(runs []usage) usage {
	slices.SortFunc(runs, func(a, b usage) int { return cmp.Compare(a.seconds, b.seconds) })
	return runs[len(runs)/2]
}
