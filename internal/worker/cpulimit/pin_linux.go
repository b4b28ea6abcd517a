package cpulimit

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// pinner confines a task to some of the CPUs for as long as it crowds out its neighbours.
type pinner struct {
	pins map[*task]*pin
}

// pin is what has been done to one task.
type pin struct {
	// cpus is nil while it is free.
	cpus []int
	// given are the masks that its threads may have from us. Any other is the task's own choice.
	given []unix.CPUSet
}

func newPinner() *pinner {
	if _, cpus := allowedCPUs(); len(cpus) < 2 {
		return nil
	}
	return &pinner{pins: map[*task]*pin{}}
}

// allowedCPUs are those that this process may use.
func allowedCPUs() (mask unix.CPUSet, cpus []int) {
	if unix.SchedGetaffinity(os.Getpid(), &mask) != nil {
		return mask, nil
	}
	for cpu, count := 0, mask.Count(); len(cpus) < count; cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return mask, cpus
}

func (p *pinner) enforce(tasks []*task) {
	if len(tasks) == 1 && len(p.pins) == 0 {
		return
	}
	processes := processesOf(tasks)
	threads := make([][]int, len(tasks))
	claims := make([]claim, len(tasks))
	for i, t := range tasks {
		claims[i].cores = t.cores
		threads[i], claims[i].runnable = threadsOf(processes[t.session])
	}
	all, cpus := allowedCPUs()
	p.place(tasks, divide(claims, len(cpus)), cpus)
	for i, t := range tasks {
		if pin := p.pins[t]; pin != nil {
			pin.apply(threads[i], all)
		}
	}
}

// place gives each task as many CPUs as its width. It leaves a task where it is if it can, and
// otherwise takes the least claimed, at random so that workers on one machine do not choose alike.
func (p *pinner) place(tasks []*task, widths, cpus []int) {
	load := map[int]float64{}
	take := func(t *task, cpus []int) {
		p.pins[t] = cmp.Or(p.pins[t], &pin{})
		p.pins[t].cpus = cpus
		for _, cpu := range cpus {
			load[cpu] += t.cores / float64(len(cpus))
		}
	}
	var moving []int
	for i, t := range tasks {
		switch pin := p.pins[t]; {
		case pin != nil && len(pin.cpus) == widths[i] && !slices.ContainsFunc(pin.cpus, func(cpu int) bool { return load[cpu] > 0 }):
			take(t, pin.cpus)
		case widths[i] > 0:
			moving = append(moving, i)
		case pin != nil:
			pin.cpus = nil
		}
	}
	for _, i := range moving {
		order := slices.Clone(cpus)
		rand.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(load[a], load[b]) })
		take(tasks[i], order[:widths[i]])
	}
}

func (p *pin) apply(threads []int, all unix.CPUSet) {
	want := all
	if p.cpus != nil {
		want.Zero()
		for _, cpu := range p.cpus {
			want.Set(cpu)
		}
	}
	// A thread born during a change may still have the mask before it, but hardly an older one.
	const remembered = 8
	if !slices.Contains(p.given, want) {
		p.given = append(p.given[max(0, len(p.given)-remembered):], want)
	}
	for _, thread := range threads {
		var has unix.CPUSet
		if unix.SchedGetaffinity(thread, &has) == nil && has != want && (has == all || slices.Contains(p.given, has)) {
			_ = unix.SchedSetaffinity(thread, &want)
		}
	}
}

// threadsOf returns the threads of some processes, and how many of them want a CPU.
func threadsOf(pids []int) (threads []int, runnable int) {
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid) + "/task/"
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			thread, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			threads = append(threads, thread)
			// The state follows the name, which may itself hold brackets.
			stat, _ := os.ReadFile(dir + entry.Name() + "/stat")
			if bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" R")) {
				runnable++
			}
		}
	}
	return threads, runnable
}

func (p *pinner) forget(t *task) { delete(p.pins, t) }

func (p *pinner) close() {}
