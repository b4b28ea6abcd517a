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
	"github.com/tierwise/tierwise/platform"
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
	platform.Resources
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
func (s *sizer) limit() platform.Resources {
	return platform.Resources{Cores: s.Cores, Memory: float64(cmp.Or(s.Memory, boundless))}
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
	return min(float64(s.partition.CoreMemory), s.limit().Memory/s.Cores)
}

// sizes returns the largest allocation that each kind of node allows, smallest first.
func (s *sizer) sizes() (sizes []platform.Resources) {
	for _, node := range s.partition.Nodes {
		whole := platform.Resources{Cores: float64(node.Cores), Memory: float64(node.Memory)}
		sizes = append(sizes, lesser(whole, s.limit()))
	}
	return sizes
}

// sizesFor returns those of the sizes that hold a job.
func (s *sizer) sizesFor(job platform.Resources) []platform.Resources {
	return slices.DeleteFunc(s.sizes(), func(size platform.Resources) bool { return !job.Fits(size) })
}

func lesser(a, b platform.Resources) platform.Resources {
	return platform.Resources{Cores: min(a.Cores, b.Cores), Memory: min(a.Memory, b.Memory)}
}

// needOf fails for a job that no allocation can hold.
func (s *sizer) needOf(job *worker.Job, least minimum) (need, error) {
	n := need{Resources: platform.Resources{Cores: job.Cores}, timeout: job.Timeout}
	n.time = job.Expected + job.Expected/2
	if job.Timeout > 0 {
		n.time = min(n.time, job.Timeout)
	}
	n.time = min(max(n.time+margin, least.time), s.longest())
	if s.partition.AskMemory {
		n.Memory = float64(job.Memory)
	}
	sizes := s.sizesFor(n.Resources)
	if len(sizes) == 0 {
		largest := s.sizes()[len(s.sizes())-1]
		return n, fmt.Errorf("needs %s on one node, and the site can have at most %s of a node in partition %s",
			s.describe(n.Resources), s.describe(largest), s.partition.Name)
	}
	mostMemory := 0.0
	for _, size := range sizes {
		mostMemory = max(mostMemory, size.Memory)
	}
	usualMemory := math.Floor(s.coreMemory() * job.Cores)
	n.Memory = min(max(cmp.Or(n.Memory, usualMemory), least.memory), mostMemory)
	return n, nil
}

func (s *sizer) describe(r platform.Resources) string {
	if !s.partition.AskMemory || r.Memory == 0 {
		return fmt.Sprintf("%g cores", r.Cores)
	}
	return fmt.Sprintf("%g cores and %d MiB", r.Cores, int64(r.Memory)>>20)
}

// request sizes one allocation for the first need and as many of the others as fit, and returns their
// indices. It returns none if the first does not fit in what is left of the site's limit.
func (s *sizer) request(needs []need, left platform.Resources) (r shareddir.Request, served []int) {
	wanted := math.Ceil(s.Reach.Cores)
	most := s.nodeFor(needs[0].Resources, wanted)
	if wanted > 0 {
		most.Cores = min(most.Cores, max(wanted, wholeCores(needs[0].Cores)))
	}
	most = lesser(most, left)
	if most.Cores < 1 || !needs[0].Fits(most) {
		return r, nil
	}
	r.Length = usualLength
	var total platform.Resources
	for i, n := range needs {
		if total.Plus(n.Resources).Fits(most) {
			served = append(served, i)
			total = total.Plus(n.Resources)
			r.Length = max(r.Length, 2*n.time, n.timeout+2*margin)
		}
	}
	cores := min(max(wholeCores(total.Cores), wanted), most.Cores)
	memory := total.Memory + math.Ceil(s.coreMemory()*max(0, cores-total.Cores))
	if s.partition.AskMemory && s.Memory == 0 {
		// Under a limit, this would keep out a task that the plan has found room for.
		memory += pilotMemory
	}
	r.Room = shareddir.RoomOf(platform.Resources{Cores: cores, Memory: min(memory, most.Memory)})
	if s.Reach.Time > 0 || r.Length >= s.longest() {
		r.Length = s.longest()
		r.Longest = true
	}
	return r, served
}

// nodeFor returns the smallest size that holds a job, and has the wanted cores if any has.
func (s *sizer) nodeFor(job platform.Resources, wanted float64) platform.Resources {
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
	if (platform.Resources{Cores: share}).Fits(platform.Resources{Cores: whole}) {
		return whole
	}
	return whole + 1
}
