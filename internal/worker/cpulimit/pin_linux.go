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
	// masksSet are the masks that its threads may have from us. Any other is the task's own choice.
	masksSet []unix.CPUSet
}

func newPinner() *pinner {
	if _, cpus := allowedCPUs(); len(cpus) < 2 {
		return nil
	}
	return &pinner{pins: map[*task]*pin{}}
}

// allowedCPUs are those that this process may use.
func allowedCPUs() (mask unix.CPUSet, cpus []int) {
	if err := unix.SchedGetaffinity(os.Getpid(), &mask); err != nil {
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
	demands := make([]demand, len(tasks))
	for i, t := range tasks {
		demands[i].cores = t.cores
		threads[i], demands[i].runnable = threadsOf(processes[t.session])
	}
	all, cpus := allowedCPUs()
	p.place(tasks, divide(demands, len(cpus)), cpus)
	for i, t := range tasks {
		if pin := p.pins[t]; pin != nil {
			pin.apply(threads[i], all)
		}
	}
}

// place gives each task as many CPUs as its width. It leaves a task where it is if it can. Otherwise it
// takes the least loaded CPUs, breaking ties at random so that workers on one machine do not choose alike.
func (p *pinner) place(tasks []*task, widths, cpus []int) {
	load := map[int]float64{}
	take := func(t *task, cpus []int) {
		p.pins[t] = cmp.Or(p.pins[t], &pin{})
		p.pins[t].cpus = cpus
		for _, cpu := range cpus {
			load[cpu] += t.cores / float64(len(cpus))
		}
	}
	isTaken := func(cpu int) bool { return load[cpu] > 0 }
	var moving []int
	for i, t := range tasks {
		switch pin := p.pins[t]; {
		case pin != nil && len(pin.cpus) == widths[i] && !slices.ContainsFunc(pin.cpus, isTaken):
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
	// A thread that started during a change may still have the previous mask, but hardly an older one.
	const remembered = 8
	if !slices.Contains(p.masksSet, want) {
		p.masksSet = append(p.masksSet[max(0, len(p.masksSet)-remembered):], want)
	}
	for _, thread := range threads {
		var has unix.CPUSet
		if err := unix.SchedGetaffinity(thread, &has); err != nil {
			continue
		}
		chosenByTask := has != all && !slices.Contains(p.masksSet, has)
		if has != want && !chosenByTask {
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
