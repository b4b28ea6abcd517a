//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/slurm"
)

func TestAQueuedTaskIsShownWithSlurmsReason(t *testing.T) {
	cluster := slurm.Start(t)
	partition := "PartitionName=" + cluster.Reach.Partition
	cluster.Run(t, "scontrol", "update", partition, "State=DOWN")
	sites := fmt.Sprintf(`sites:
  laptop: {kind: device, cores: 0}
  cluster: {kind: vm, cores: 1, slurm: {partition: %s, dir: %q}}
`, cluster.Reach.Partition, cluster.Reach.Dir)
	tr := newTrial(t, sites, "tasks:\n  only: {env: MARKS, outputs: out, run: '"+hold+"touch out'}\n")

	run := tr.start("SLURM_CONF="+cluster.Conf, "run", ".")
	says := func(text string) func() bool {
		return func() bool { return strings.Contains(tr.do("status").ends(0), text) }
	}
	run.untilSaid("1 queued (Slurm: PartitionDown)")
	run.untilSaid("note: cluster: Slurm job 1 waits for nodes that take no jobs at present (PartitionDown)")
	run.until(says("Queued:\n  only"))
	cluster.Run(t, "scontrol", "update", partition, "State=UP")
	run.until(says("Running:\n  only"))
	tr.release()
	said := run.ends(0, "There is no forecast yet")
	if strings.Contains(said, "left") || strings.Contains(said, "median") || strings.Contains(said, "predicted") {
		t.Errorf("a guess is shown as a forecast:\n%s", said)
	}
	if only := lastRecord(t, tr.dir).Actual.Tasks[0]; only.Queued <= 0 || only.Queued >= only.Finish-only.Start {
		t.Errorf("the report does not tell its wait in the queue from its work: %+v", only)
	}
}
