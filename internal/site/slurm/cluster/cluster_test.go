package cluster

import (
	"testing"
	"time"
)

func TestMemoryOfPartition(t *testing.T) {
	for _, c := range []struct {
		name, node     string
		settings       []string
		ask            bool
		perCore, total int64
	}{
		{"not tracked", "1", []string{"DefMemPerNode=UNLIMITED", "SelectTypeParameters    = CR_CPU"}, false, 0, 1},
		{"tracked, with no default", "8000",
			[]string{"SelectTypeParameters=NONE", "SelectTypeParameters    = CR_CORE_MEMORY"}, true, 2000, 8000},
		{"the partition's default first", "8000", []string{"DefMemPerCPU=500", "DefMemPerCPU            = 900"}, true,
			500, 8000},
		{"limits", "8000", []string{"DefMemPerNode=10", "MaxMemPerNode=4000", "MaxMemPerCPU = 700"}, true, 700, 4000},
	} {
		lines := []string{"CLUSTER: far", "other|64|9|infinite|gpu:8", "main*|4|" + c.node + "|2-00:30:00|(null)"}
		p, err := findPartition(lines, "", "")
		if err != nil {
			t.Fatal(err)
		}
		p.apply(c.settings)
		node := Node{Cores: 4, Memory: c.total * megabyte}
		if p.AskMemory != c.ask || p.CoreMemory != c.perCore*megabyte || p.Nodes[0] != node ||
			p.Longest != 48*time.Hour+30*time.Minute {
			t.Errorf("%s: got %+v", c.name, p)
		}
	}
}

func TestStateIn(t *testing.T) {
	const oom = "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.batch.\n"
	const cancelled = "slurmstepd: error: *** JOB 7 ON node CANCELLED AT 2026-01-01T00:00:00"
	for output, want := range map[string]State{
		"":                         Unknown,
		oom:                        OutOfMemory,
		cancelled + " ***\n" + oom: Cancelled,
		cancelled + " DUE TO TIME LIMIT ***\n" + oom:                 Timeout,
		"slurmstepd: error: Exceeded job memory limit\n" + cancelled: OutOfMemory,
	} {
		if got := StateIn(output); got != want {
			t.Errorf("StateIn(%q) = %q, want %q", output, got, want)
		}
	}
}
