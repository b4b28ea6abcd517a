package worker

import (
	"runtime"
	"testing"
	"time"
)

func TestTaskThatCrowdsItsNeighbourGetsFewerCPUs(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("this test needs two CPUs")
	}
	r := newTestRunner(t)
	stop := r.hold("neighbour", "{ while :; do :; done & }")
	defer stop()
	// OMP_NUM_THREADS would keep nproc from counting the CPUs.
	r.succeed(Job{Name: "greedy", Cores: 1, OwnThreads: true, Timeout: time.Minute, Script: `all=$(nproc)
		for i in $(seq $all); do while :; do :; done & done
		while [ $(nproc) = $all ]; do sleep 0.1; done
		kill $(jobs -p)`})
}
