// Package gpu gives each task NVIDIA devices of its own, out of those that its worker may use.
package gpu

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/base/pause"
)

const (
	// VisibleVariable lists the devices that a CUDA program may use.
	VisibleVariable = "CUDA_VISIBLE_DEVICES"
	// orderVariable says how CUDA numbers them.
	orderVariable = "CUDA_DEVICE_ORDER"

	// pollInterval is how often a task that waits looks for free devices.
	pollInterval = 50 * time.Millisecond
)

// Request is what a task asks of a site that states its GPUs.
type Request struct {
	// Count may be 0, and the task then sees no device.
	Count int `json:"count"`
	// Stated is how many the site is said to have.
	Stated int `json:"stated"`
}

// Pool hands out a worker's devices. It is safe for concurrent use.
type Pool struct {
	// env comes before this process's own environment.
	env []string
	// allocated means that a batch system has given the devices to this process alone.
	allocated bool

	// mu guards held. A pool shares both with those that Within makes of it.
	mu   *sync.Mutex
	held map[string]bool
}

// NewPool returns the pool of a worker whose tasks get env. It shares the machine's devices with the user's
// other workers.
func NewPool(env []string) *Pool { return &Pool{env: env, mu: &sync.Mutex{}, held: map[string]bool{}} }

// NewAllocatedPool is NewPool within an allocation. It has only the devices that Slurm has named, and needs no
// locks. Those would be wrong too, since Slurm may number the devices of each allocation from 0.
func NewAllocatedPool(env []string) *Pool {
	p := NewPool(env)
	p.allocated = true
	return p
}

// Within returns the pool as it is for a task that starts from env, in which a site's setup may have chosen
// devices. What Slurm has given an allocation is not open to choice.
func (p *Pool) Within(env []string) *Pool {
	if p.allocated {
		return p
	}
	chosen := *p
	chosen.env = slices.Clone(p.env)
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); name == VisibleVariable || name == orderVariable {
			chosen.env = append(chosen.env, entry)
		}
	}
	return &chosen
}

// Choice returns the variables that hold the pool to some of the machine's devices. An allocation has none, since its
// devices are not its own for long.
func (p *Pool) Choice() (env []string) {
	if p.allocated {
		return nil
	}
	for _, name := range []string{VisibleVariable, orderVariable} {
		if value, isSet := p.lookup(name); isSet {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (p *Pool) lookup(name string) (value string, set bool) {
	for _, entry := range slices.Backward(p.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return os.LookupEnv(name)
}

// slurmJob is "" unless the worker runs within a Slurm job.
func (p *Pool) slurmJob() string {
	id, _ := p.lookup("SLURM_JOB_ID")
	return id
}

// parseVisible reads a list as CUDA does: it ends at the first entry that names no device, such as -1.
func parseVisible(list string) (devices []string) {
	for entry := range strings.SplitSeq(list, ",") {
		name := strings.TrimSpace(entry)
		index, err := strconv.ParseUint(name, 10, 31)
		if err == nil {
			name = strconv.FormatUint(index, 10)
		} else if !strings.HasPrefix(name, "GPU-") && !strings.HasPrefix(name, "MIG-") {
			break
		}
		if !slices.Contains(devices, name) {
			devices = append(devices, name)
		}
	}
	return devices
}

// Indexes returns the names of the first n devices.
func Indexes(n int) (devices []string) {
	for i := range n {
		devices = append(devices, strconv.Itoa(i))
	}
	return devices
}

// candidates returns the devices that a request may be given, or an error of the kind Unfit if they are too few.
func (p *Pool) candidates(r Request) ([]string, error) {
	list, restricted := p.lookup(VisibleVariable)
	given := parseVisible(list)
	var cause string
	switch {
	case r.Count > r.Stated:
		cause = fmt.Sprintf("the site states %d", r.Stated)
	case !restricted && !p.allocated:
		return Indexes(r.Stated), nil
	case len(given) >= r.Count:
		return given[:min(len(given), r.Stated)], nil
	case p.allocated:
		const text = "Slurm gave its allocation %s=%q; the cluster's gres.conf must name each GPU's File"
		cause = fmt.Sprintf(text, VisibleVariable, list)
	default:
		const text = "%s=%q leaves the site %d of the %d that it states; change that variable, or the site's resources"
		cause = fmt.Sprintf(text, VisibleVariable, list, len(given), r.Stated)
	}
	return nil, failure.As(failure.Unfit, fmt.Errorf("needs gpu: %d, and %s", r.Count, cause))
}

// Lease is the devices of one task.
type Lease struct {
	// Devices are named as in VisibleVariable.
	Devices []string

	pool    *Pool
	unlocks []func()
}

// Take waits until enough devices are free. The lease must be released.
func (p *Pool) Take(ctx context.Context, r Request) (*Lease, error) {
	if r.Count == 0 {
		return &Lease{pool: p}, nil
	}
	candidates, err := p.candidates(r)
	if err != nil {
		return nil, err
	}
	for {
		lease, err := p.tryTake(candidates, r.Count)
		if lease != nil || err != nil {
			return lease, err
		}
		if pause.For(ctx, pollInterval) != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// tryTake takes all the devices or none, since two tasks that each kept some could wait for each other.
func (p *Pool) tryTake(candidates []string, count int) (*Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lease := &Lease{pool: p}
	for _, device := range candidates {
		if p.held[device] {
			continue
		}
		unlock, err := p.lock(device)
		if err != nil {
			lease.giveBack()
			return nil, err
		}
		if unlock == nil {
			continue
		}
		p.held[device] = true
		lease.Devices = append(lease.Devices, device)
		lease.unlocks = append(lease.unlocks, unlock)
		if len(lease.Devices) == count {
			return lease, nil
		}
	}
	lease.giveBack()
	return nil, nil
}

// Release frees the devices.
func (l *Lease) Release() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.giveBack()
}

func (l *Lease) giveBack() {
	for i, device := range l.Devices {
		l.unlocks[i]()
		delete(l.pool.held, device)
	}
}

// Env returns the variables that hold a task to its devices.
func (l *Lease) Env() []string {
	env := []string{VisibleVariable + "=" + strings.Join(l.Devices, ",")}
	order, stated := l.pool.lookup(orderVariable)
	_, restricted := l.pool.lookup(VisibleVariable)
	switch {
	case len(l.Devices) == 0:
	case !restricted:
		// CUDA would put the fastest first, while nvidia-smi and container engines go by the bus.
		env = append(env, orderVariable+"=PCI_BUS_ID")
	case stated:
		env = append(env, orderVariable+"="+order)
	}
	return env
}
