package cpulimit

import (
	"context"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

func TestDivide(t *testing.T) {
	for name, c := range map[string]struct {
		cpus    int
		demands []demand
		want    []int
	}{
		"alone":                   {8, []demand{{1, 64}}, []int{0}},
		"beside a sleeper":        {8, []demand{{1, 64}, {7, 0}}, []int{0, 0}},
		"room for all":            {8, []demand{{1, 4}, {1, 4}}, []int{0, 0}},
		"on a full site":          {8, []demand{{2, 8}, {5, 5}, {1, 1}}, []int{2, 0, 0}},
		"spare cores are used":    {8, []demand{{1, 8}, {4, 1}}, []int{7, 0}},
		"spare cores go by share": {8, []demand{{1, 8}, {3, 8}}, []int{2, 6}},
		"fractions round up":      {2, []demand{{0.5, 2}, {0.5, 1}, {1, 1}}, []int{1, 0, 0}},
		"more cores than exist":   {2, []demand{{1, 4}, {1, 4}, {1, 4}}, []int{0, 0, 0}},
	} {
		if got := divide(c.demands, c.cpus); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestPlacesAreSpreadAndSteady(t *testing.T) {
	tasks := []*task{{cores: 1}, {cores: 2}, {cores: 1}}
	cpus := []int{2, 3, 6, 7}
	firsts := map[int]bool{}
	for range 200 {
		p := pinner{pins: map[*task]*pin{}}
		places := func() []int {
			p.place(tasks, []int{1, 2, 1}, cpus)
			return slices.Concat(p.pins[tasks[0]].cpus, p.pins[tasks[1]].cpus, p.pins[tasks[2]].cpus)
		}
		got := places()
		if again := places(); !slices.Equal(slices.Sorted(slices.Values(got)), cpus) || !slices.Equal(got, again) {
			t.Fatalf("got %v and then %v", got, again)
		}
		firsts[got[0]] = true
	}
	if len(firsts) != len(cpus) {
		t.Errorf("workers favour %v", firsts)
	}
}

// begin runs a script under watch until stop, and returns its session.
func begin(t *testing.T, script string, watch func(int) func()) (session int, stop func()) {
	var guard proc.Guard
	ctx, cancel := context.WithCancel(t.Context())
	began, ended := make(chan int, 1), make(chan struct{})
	go func() {
		defer close(ended)
		defer guard.Close()
		defer close(began)
		_, _ = guard.Run(ctx, proc.Command{Args: []string{"-c", script}, Env: os.Environ(), Output: io.Discard,
			Watch: func(session int) func() { began <- session; return watch(session) }})
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	session = <-began
	if session == 0 {
		t.Fatal("the script did not start")
	}
	return session, stop
}

func eventually(t *testing.T, otherwise string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(otherwise)
		}
	}
}

// widths returns how many CPUs each process of a session may use.
func widths(session int) (counts []int) {
	for _, pid := range proc.Members([]int{session})[session] {
		var mask unix.CPUSet
		if err := unix.SchedGetaffinity(pid, &mask); err == nil {
			counts = append(counts, mask.Count())
		}
	}
	return counts
}

func TestGreedyTaskIsPinnedOnlyWhileItHasANeighbour(t *testing.T) {
	all, cpus := allowedCPUs()
	if len(cpus) < 2 {
		t.Skip("this test needs two CPUs")
	}
	// The pinner goes by the mask of our first thread, and takes any other for a task's own choice.
	var two unix.CPUSet
	two.Set(cpus[0])
	two.Set(cpus[1])
	confine := func(mask *unix.CPUSet) {
		threads, _ := threadsOf([]int{os.Getpid()})
		for _, thread := range threads {
			_ = unix.SchedSetaffinity(thread, mask)
		}
	}
	confine(&two)
	defer confine(&all)

	e := &Enforcer{mechanism: newPinner(), running: map[*task]bool{}}
	t.Cleanup(e.Close)
	oneCore := func(session int) func() { return e.Hold(session, 1) }
	const spin = "while :; do :; done"
	greedy, _ := begin(t, spin+" & setsid sh -c '"+spin+"' & "+spin, oneCore)
	modest, stopModest := begin(t, spin, oneCore)
	eventually(t, "the greedy task was not pinned", func() bool { return slices.Equal(widths(greedy), []int{1, 1, 1}) })
	if got := widths(modest); !slices.Equal(got, []int{2}) {
		t.Errorf("its neighbour may use %v CPUs", got)
	}
	stopModest()
	eventually(t, "the greedy task was not freed", func() bool { return slices.Equal(widths(greedy), []int{2, 2, 2}) })
}

func TestTasksOwnAffinityIsKept(t *testing.T) {
	all, cpus := allowedCPUs()
	if len(cpus) < 2 {
		t.Skip("this test needs two CPUs")
	}
	session, _ := begin(t, "exec sleep 1000", func(int) func() { return func() {} })
	var own, got unix.CPUSet
	own.Set(cpus[0])
	check(t, unix.SchedSetaffinity(session, &own))
	(&pin{cpus: cpus[1:2]}).apply([]int{session}, all)
	check(t, unix.SchedGetaffinity(session, &got))
	if got != own {
		t.Errorf("its mask became %v", got)
	}
}
