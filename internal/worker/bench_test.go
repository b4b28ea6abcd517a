//go:build linux || darwin

package worker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

// cpuUsed counts this process and the children that it has waited for.
func cpuUsed() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}

type meter struct{ wall, cpu time.Duration }

func (m *meter) add(work func()) {
	began, used := time.Now(), cpuUsed()
	work()
	m.wall += time.Since(began)
	m.cpu += cpuUsed() - used
}

// BenchmarkTouch takes turns with a bare shell, so that the ratios hold on a busy machine.
func BenchmarkTouch(b *testing.B) {
	r, dir := newTestRunner(b), b.TempDir()
	var bare, run meter
	for i := 0; b.Loop(); i++ {
		bare.add(func() {
			cmd := exec.Command(proc.Shell(), "-c", fmt.Sprint("touch out", i))
			cmd.Dir, cmd.Env = dir, r.env
			check(b, cmd.Run())
		})
		run.add(func() { r.succeed(Job{Name: "j", Cores: 1, Script: "touch out", Outputs: []string{"out"}}) })
	}
	b.ReportMetric(float64(bare.wall.Microseconds())/float64(b.N), "bare-µs")
	b.ReportMetric(float64(run.wall)/float64(bare.wall), "wall/bare")
	b.ReportMetric(float64(run.cpu)/float64(bare.cpu), "cpu/bare")
}

// BenchmarkJoin stages 100,000 small inputs and removes them, and does the same with plain writes.
func BenchmarkJoin(b *testing.B) {
	r := newTestRunner(b)
	job := Job{Name: "join", Script: "true"}
	for i := range 100_000 {
		content := r.put(strings.Repeat("x", i%100))
		job.Inputs = append(job.Inputs, File{Path: fmt.Sprintf("parts/all/%d", i), Content: content})
	}
	var bare, run meter
	for b.Loop() {
		run.add(func() { r.succeed(job) })
		bare.add(func() {
			dir := b.TempDir()
			for i := range job.Inputs {
				check(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), make([]byte, i%100), 0o666))
			}
			check(b, os.RemoveAll(dir))
		})
	}
	b.ReportMetric(run.wall.Seconds()/float64(b.N), "wall-s")
	b.ReportMetric(run.cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(float64(run.cpu)/float64(bare.cpu), "cpu/bare")
}
