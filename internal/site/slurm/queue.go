package slurm

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/site"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
)

// Queue implements vm.QueuingJobs. It goes by the dispatcher's last poll, and makes no call to Slurm.
func (d *dispatcher) Queue() site.Queue {
	d.mu.Lock()
	defer d.mu.Unlock()
	var queue site.Queue
	var reasons []string
	for _, j := range d.jobs.all {
		if j.claim != nil {
			queue.Begun = append(queue.Begun, j.name)
		} else if j.awaits != nil && j.awaits.pendingFor != "" {
			reasons = append(reasons, j.awaits.pendingFor)
		}
	}
	slices.Sort(queue.Begun)
	slices.Sort(reasons)
	queue.Reason = strings.Join(slices.Compact(reasons), ", ")
	return queue
}

// pendingReason is Slurm's reason for a wait. It is "" until Slurm has thought about the job.
func pendingReason(report cluster.Job) string {
	if report.State != cluster.Pending || report.Reason == "None" {
		return ""
	}
	return report.Reason
}
