package slurm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/site/slurm/board"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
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
	board.Room
	// time must be left when it begins, and timeout is the most that it could use.
	time, timeout time.Duration
}

// lesson is the least to give a task of which an attempt has run out of time or memory.
type lesson struct {
	time   time.Duration
	memory int64
}

// taskOf is the same for every attempt at a task.
func taskOf(job *worker.Job) string {
	return digest(fmt.Sprintf("%q %q", job.Script, job.Outputs))
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// sizer fits allocations to jobs, within what the site and its partition allow.
type sizer struct {
	settings
	partition cluster.Partition
}

// budget is the most that the site's allocations may hold in all.
func (s *sizer) budget() board.Room {
	return board.Room{Cores: s.Cores, Memory: cmp.Or(s.Memory, boundless)}
}

func (s *sizer) longest() time.Duration {
	if s.Reach.Time > 0 {
		return time.Duration(min(s.Reach.Time*float64(time.Second), float64(boundless)))
	}
	return cmp.Or(s.partition.Longest, time.Duration(boundless))
}

// coreMemory goes with each core that no task's own figure speaks for.
func (s *sizer) coreMemory() float64 {
	if !s.partition.AskMemory {
		return 0
	}
	return min(float64(s.partition.CoreMemory), float64(s.budget().Memory)/s.Cores)
}

// sizes returns the largest allocation that each kind of node allows, smallest first.
func (s *sizer) sizes() (rooms []board.Room) {
	for _, node := range s.partition.Nodes {
		rooms = append(rooms, lesser(board.Room{Cores: float64(node.Cores), Memory: node.Memory}, s.budget()))
	}
	return rooms
}

func lesser(a, b board.Room) board.Room {
	return board.Room{Cores: min(a.Cores, b.Cores), Memory: min(a.Memory, b.Memory)}
}

// needOf fails for a job that no allocation can hold.
func (s *sizer) needOf(job *worker.Job, learned lesson) (need, error) {
	n := need{Room: board.Room{Cores: job.Cores}, time: job.Expected + job.Expected/2, timeout: job.Timeout}
	if job.Timeout > 0 {
		n.time = min(n.time, job.Timeout)
	}
	n.time = min(max(n.time+margin, learned.time), s.longest())
	if s.partition.AskMemory {
		n.Memory = job.Memory
	}
	var mostMemory int64 = -1
	for _, size := range s.sizes() {
		if size.Holds(n.Room) {
			mostMemory = max(mostMemory, size.Memory)
		}
	}
	if mostMemory < 0 {
		largest := s.sizes()[len(s.sizes())-1]
		return n, fmt.Errorf("needs %s on one node, and the site can have at most %s of a node in partition %s",
			s.describe(n.Room), s.describe(largest), s.partition.Name)
	}
	n.Memory = min(max(cmp.Or(n.Memory, int64(s.coreMemory()*job.Cores)), learned.memory), mostMemory)
	return n, nil
}

func (s *sizer) describe(r board.Room) string {
	if !s.partition.AskMemory || r.Memory == 0 {
		return fmt.Sprintf("%g cores", r.Cores)
	}
	return fmt.Sprintf("%g cores and %d MiB", r.Cores, r.Memory>>20)
}

// request sizes one allocation for the first need and as many of the others as fit, and returns their
// indices. It returns none if the first does not fit in what is left of the budget.
func (s *sizer) request(needs []need, left board.Room) (r board.Request, served []int) {
	wanted := math.Ceil(s.Reach.Cores)
	most := s.nodeFor(needs[0].Room, wanted)
	if wanted > 0 {
		most.Cores = min(most.Cores, max(wanted, wholeCores(needs[0].Cores)))
	}
	most = lesser(most, left)
	if most.Cores < 1 || !most.Holds(needs[0].Room) {
		return r, nil
	}
	r.Length = usualLength
	for i, n := range needs {
		if most.Holds(r.Plus(n.Room)) {
			served = append(served, i)
			r.Room = r.Plus(n.Room)
			r.Length = max(r.Length, 2*n.time, n.timeout+2*margin)
		}
	}
	cores := min(max(wholeCores(r.Cores), wanted), most.Cores)
	r.Memory += int64(math.Ceil(s.coreMemory() * max(0, cores-r.Cores)))
	if s.partition.AskMemory && s.Memory == 0 {
		// Under a limit, this would keep out a task that the plan has found room for.
		r.Memory += pilotMemory
	}
	r.Cores = cores
	r.Memory = min(r.Memory, most.Memory)
	if s.Reach.Time > 0 || r.Length >= s.longest() {
		r.Length = s.longest()
		r.Longest = true
	}
	return r, served
}

// nodeFor returns the smallest size that holds a job, and has the wanted cores if any has.
func (s *sizer) nodeFor(job board.Room, wanted float64) board.Room {
	sizes := slices.DeleteFunc(s.sizes(), func(size board.Room) bool { return !size.Holds(job) })
	if i := slices.IndexFunc(sizes, func(size board.Room) bool { return size.Cores >= wanted }); i >= 0 {
		return sizes[i]
	}
	return sizes[len(sizes)-1]
}

func wholeCores(share float64) float64 { return max(1, math.Ceil(share-1e-6)) }
