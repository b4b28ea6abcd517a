//go:build unix

package worker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/store"
)

func TestAFolderIsMovedUnlessItMustBePacked(t *testing.T) {
	r := newTestRunner(t)
	for _, c := range []struct {
		script  string
		outputs []string
		isTree  bool
	}{
		{script: "ln -s a out/inner; ln -s nowhere out/dangling; mkdir out/empty", isTree: true},
		{script: "echo b >b; ln -s ../b out/b"},
		{script: "ln out/a b"},
		{script: "chmod 4755 out/a"},
		{script: "mkdir -m 500 out/locked"},
		{script: "mkdir out/.set-aside; touch out/c"},
		{script: "echo d >out/d", outputs: []string{"out/d"}},
		{script: "echo e >out/e; ln -s out/e alias", outputs: []string{"alias"}, isTree: true},
	} {
		script := "mkdir -p out; echo a >out/a; " + c.script
		result := r.succeed(Job{Name: "folder", Script: script, Outputs: append([]string{"out"}, c.outputs...)})
		placed, err := r.blobs.Find(t.Context(), result.Outputs[0].Ref)
		if err != nil || placed.Mode.IsDir() != c.isTree {
			t.Errorf("%s: stored as %v (%v)", c.script, placed.Mode, err)
		}
	}
}

func TestOutputsAreHashedAsTheyGrow(t *testing.T) {
	r := newTestRunner(t)
	const size = 2 << 20
	zeros := strings.Repeat("\x00", size)
	const format = "head -c %d /dev/zero | tee grown >edited; sleep 0.2; echo end >>grown; printf X 1<>edited"
	script := fmt.Sprintf(format, size)
	result := r.succeed(Job{Name: "growing", Script: script, Outputs: []string{"grown", "edited"}})
	for i, body := range []string{zeros + "end\n", "X" + zeros[1:]} {
		if want, _ := store.Sum(t.Context(), strings.NewReader(body)); result.Outputs[i].Ref != want {
			t.Errorf("output %d is %v, want %v", i, result.Outputs[i].Ref, want)
		}
	}
}
