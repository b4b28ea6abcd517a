package slurm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
	"github.com/tierwise/tierwise/internal/site/slurm/shareddir"
	"github.com/tierwise/tierwise/internal/worker"
)

const (
	// usualLength is short enough to be backfilled, and long enough to serve many tasks.
	usualLength = time.Hour
	// margin is the time allowed for a task's files.
	margin = 10 * time.Second
	// pilotMemory is allowed for the pilot itself.
	pilotMemory = 64 << 20
	// boundless stands for no limit on bytes or nanoseconds, and can be added to.
	boundless int64 = 1 << 60
)

// need is what a job wants of an allocation.
type need struct {
	shareddir.Room
	// time must be left when it begins, and timeout is the most that it could use.
	time, timeout time.Duration
}

// taskOf is the same for every attempt at a task.
func taskOf(job *worker.Job) string {
	return digest(fmt.Sprintf("%q %q", job.Script, job.Outputs))
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// sizer fits allocations to jobs, within what the site and its partition allow. It does no I/O.
type sizer struct {
	settings
	// partition is zero until Slurm has described it.
	partition cluster.Partition
}

func (s *sizer) surveyed() bool { return len(s.partition.Nodes) > 0 }

// limit is the most that the site's allocations may hold in all.
func (s *sizer) limit() shareddir.Room {
	return shareddir.Room{Cores: s.Cores, Memory: cmp.Or(s.Memory, boundless), GPUs: s.GPUs}
}

func (s *sizer) longest() time.Duration {
	if s.Reach.Time > 0 {
		return time.Duration(min(s.Reach.Time*float64(time.Second), float64(boundless)))
	}
	return cmp.Or(s.partition.Longest, time.Duration(boundless))
}

// coreMemory is the memory to ask for with each core whose task states none.
func (s *sizer) coreMemory() float64 {
	if !s.partition.AskMemory {
		return 0
	}
	return min(float64(s.partition.CoreMemory), float64(s.limit().Memory)/s.Cores)
}

// sizes returns the largest allocation that each kind of node allows, smallest first.
func (s *sizer) sizes() (sizes []shareddir.Room) {
	for _, node := range s.partition.Nodes {
		whole := shareddir.Room{Cores: float64(node.Cores), Memory: node.Memory, GPUs: node.GPUs}
		sizes = append(sizes, whole.Min(s.limit()))
	}
	return sizes
}

// sizesFor returns those of the sizes that hold a job.
func (s *sizer) sizesFor(job shareddir.Room) []shareddir.Room {
	return slices.DeleteFunc(s.sizes(), func(size shareddir.Room) bool { return !job.Fits(size) })
}

// needOf fails for a job that no allocation can hold.
func (s *sizer) needOf(job *worker.Job, least minimum) (need, error) {
	n := need{Room: shareddir.Room{Cores: job.Cores}, timeout: job.Timeout}
	n.time = job.Expected + job.Expected/2
	if job.Timeout > 0 {
		n.time = min(n.time, job.Timeout)
	}
	n.time = min(max(n.time+margin, least.time), s.longest())
	if s.partition.AskMemory {
		n.Memory = job.Memory
	}
	if job.GPUs != nil {
		n.GPUs = job.GPUs.Count
	}
	sizes := s.sizesFor(n.Room)
	if len(sizes) == 0 {
		return n, s.tooLarge(n.Room)
	}
	var mostMemory int64
	for _, size := range sizes {
		mostMemory = max(mostMemory, size.Memory)
	}
	usualMemory := int64(s.coreMemory() * job.Cores)
	n.Memory = min(max(cmp.Or(n.Memory, usualMemory), int64(least.memory)), mostMemory)
	return n, nil
}

// tooLarge says why no allocation holds a job.
func (s *sizer) tooLarge(job shareddir.Room) error {
	sizes := s.sizesFor(shareddir.Room{GPUs: job.GPUs})
	if len(sizes) == 0 {
		return fmt.Errorf("needs gpu: %d on one node, and the site can have at most %d of a node in partition %s; "+
			"check slurm.partition, and any type of GPU in slurm.options",
			job.GPUs, min(s.GPUs, s.partition.MostGPUs()), s.partition.Name)
	}
	node := "a node"
	if job.GPUs > 0 {
		node += " with enough GPUs"
	}
	return fmt.Errorf("needs %s on one node, and the site can have at most %s of %s in partition %s",
		s.describe(job), s.describe(sizes[len(sizes)-1]), node, s.partition.Name)
}

func (s *sizer) describe(r shareddir.Room) string {
	if !s.partition.AskMemory || r.Memory == 0 {
		return fmt.Sprintf("%g cores", r.Cores)
	}
	return fmt.Sprintf("%g cores and %d MiB", r.Cores, r.Memory>>20)
}

// request sizes one allocation for the first need and as many others of its sort as fit, and returns their
// indices. It returns none if the first does not fit in what is left of the site's limit.
func (s *sizer) request(needs []need, left shareddir.Room) (r shareddir.Request, served []int) {
	wanted := math.Ceil(s.Reach.Cores)
	most := s.nodeFor(needs[0].Room, wanted)
	if wanted > 0 {
		most.Cores = min(most.Cores, max(wanted, wholeCores(needs[0].Cores)))
	}
	most = most.Min(left)
	if most.Cores < 1 || !needs[0].Fits(most) {
		return r, nil
	}
	r.Length = usualLength
	var total, otherSort shareddir.Room
	for i, n := range needs {
		if !n.SameSort(needs[0].Room) {
			otherSort = otherSort.Plus(n.Room)
		} else if total.Plus(n.Room).Fits(most) {
			served = append(served, i)
			total = total.Plus(n.Room)
			r.Length = max(r.Length, 2*n.time, n.timeout+2*margin)
		}
	}
	// Spare cores are not taken from the jobs that need another allocation.
	wanted = min(wanted, math.Floor(left.Cores-otherSort.Cores))
	if total.GPUs > 0 {
		// No later job could use spare cores, since there are no spare GPUs.
		wanted = 0
	}
	cores := min(max(wholeCores(total.Cores), wanted), most.Cores)
	memory := total.Memory + int64(math.Ceil(s.coreMemory()*max(0, cores-total.Cores)))
	if s.partition.AskMemory && s.Memory == 0 {
		// Under a limit, this would keep out a task that the plan has found room for.
		memory += pilotMemory
	}
	r.Room = shareddir.Room{Cores: cores, Memory: min(memory, most.Memory), GPUs: total.GPUs}
	if s.Reach.Time > 0 || r.Length >= s.longest() {
		r.Length = s.longest()
		r.Longest = true
	}
	return r, served
}

// nodeFor returns the smallest size that holds a job, and has the wanted cores if any has.
func (s *sizer) nodeFor(job shareddir.Room, wanted float64) shareddir.Room {
	sizes := s.sizesFor(job)
	for _, size := range sizes {
		if size.Cores >= wanted {
			return size
		}
	}
	return sizes[len(sizes)-1]
}

// wholeCores returns the fewest whole cores that a share fits in.
func wholeCores(share float64) float64 {
	whole := max(1, math.Floor(share))
	if (shareddir.Room{Cores: share}).Fits(shareddir.Room{Cores: whole}) {
		return whole
	}
	return whole + 1
}
