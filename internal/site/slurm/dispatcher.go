package slurm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/site/slurm/board"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/worker"
)

const (
	// partingLimit bounds the calls to Slurm at the end, within the time that a worker has to exit.
	partingLimit = 10 * time.Second
	// litterLife is how long what a killed process left, or a used name, is kept.
	litterLife = 7 * 24 * time.Hour
	// boardPatience is how long the shared folder may fail before the jobs do.
	boardPatience = time.Minute
)

// dispatcher is the vm.Jobs of a login node. Jobs wait in its memory until a pilot has room. All else
// is on the board, so another dispatcher can take over its allocations and the jobs that have begun.
type dispatcher struct {
	dir, program string
	settings     settings
	// terms are those of the allocations that it can use.
	terms   string
	board   board.Board
	cluster *cluster.Cluster
	blobs   *store.Folder
	// runner runs nothing here. It reads logs, and removes the folders of killed tasks.
	runner *worker.Runner
	wake   chan struct{}

	mu sync.Mutex
	// jobs are those that have not ended, oldest first.
	jobs        []*job
	allocations []*allocation
	// sizer is nil until the partition has been looked at.
	sizer   *sizer
	lessons map[string]lesson
	calls   calls
	// vacating means that all allocations are to end, and vacated is closed when they have.
	vacating bool
	vacated  chan struct{}

	lastNews, claimsRead, boardRead time.Time
}

func newDispatcher(dir string, s settings) (d *dispatcher, err error) {
	d = &dispatcher{dir: dir, settings: s, board: board.At(dir), lessons: map[string]lesson{},
		wake: make(chan struct{}, 1), vacated: make(chan struct{}), boardRead: time.Now()}
	d.cluster, err = cluster.New(s.Reach)
	if err != nil {
		return nil, err
	}
	d.program, err = os.Executable()
	if err != nil {
		return nil, err
	}
	d.terms = digest(fmt.Sprintf("%#v %q %q", s, d.program, os.Getenv("PATH")))
	if err := d.board.Make(); err != nil {
		return nil, err
	}
	d.blobs, err = vm.OpenBlobs(dir)
	if err != nil {
		return nil, err
	}
	d.runner, err = worker.NewRunner(vm.WorkDir(dir), nil)
	return d, err
}

// start sets the dispatcher going until stop is called.
func (d *dispatcher) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { d.sweep(ctx) })
	running.Go(func() {
		for ctx.Err() == nil {
			pause := d.step(ctx)
			select {
			case <-ctx.Done():
			case <-d.wake:
			case <-time.After(pause):
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
		d.calls.running.Wait()
		d.part()
		_ = d.runner.Close()
	}
}

// stir has the next step come at once. The caller holds mu.
func (d *dispatcher) stir() {
	d.lastNews = time.Now()
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// step returns the pause before the next.
func (d *dispatcher) step(ctx context.Context) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.jobs) == 0 && !d.vacating && !slices.ContainsFunc(d.allocations, func(a *allocation) bool { return a.held }) {
		d.boardRead = time.Now()
		return time.Second
	}
	if err := d.readBoard(); err != nil {
		if errors.Is(err, fs.ErrNotExist) || time.Since(d.boardRead) > boardPatience {
			for _, j := range slices.Clone(d.jobs) {
				d.end(j, noResult, fmt.Errorf("reading the shared folder: %w", err))
			}
			d.allocations = nil
			d.checkVacated()
		}
		return time.Second
	}
	d.boardRead = time.Now()
	unplaced := d.place()
	d.callSlurm(ctx, unplaced)
	d.checkVacated()
	return board.Pause(d.lastNews)
}

func (d *dispatcher) checkVacated() {
	if d.vacating && len(d.allocations) == 0 {
		d.vacating = false
		close(d.vacated)
		d.vacated = make(chan struct{})
	}
}

// Vacate implements vm.Jobs.
func (d *dispatcher) Vacate(ctx context.Context) error {
	d.mu.Lock()
	for _, j := range d.waiting() {
		d.refuse(j, noResult, vanished(j.name, "was cancelled"))
	}
	d.vacating = true
	vacated := d.vacated
	d.stir()
	d.mu.Unlock()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-vacated:
			return nil
		case <-time.After(time.Second):
		}
		d.mu.Lock()
		err := d.calls.outage()
		d.mu.Unlock()
		if err != nil {
			return fmt.Errorf("ending the site's allocations: %w", err)
		}
	}
}

// part gives up the allocations, unless there are jobs. Then the link has broken or the coordinator
// has died, and whoever comes next should not have to queue again.
func (d *dispatcher) part() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.jobs) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), partingLimit)
	defer cancel()
	var cancelling sync.WaitGroup
	for _, a := range d.allocations {
		if !a.held {
			continue
		}
		a.dismiss()
		a.refresh()
		if !a.cancelled && (a.requeued || !a.begun()) {
			// If this fails, the pilot finds that it is dismissed.
			cancelling.Go(func() { _ = d.cluster.Cancel(ctx, a.folder.Name) })
		}
	}
	cancelling.Wait()
}

// sweep goes by age, as nothing shows whether a process on another node is alive. What it cannot
// remove is only wasted room.
func (d *dispatcher) sweep(ctx context.Context) {
	before := time.Now().Add(-litterLife)
	_ = d.blobs.SweepPartials()
	entries, _ := os.ReadDir(d.blobs.Scratch())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			_ = archive.Remove(filepath.Join(d.blobs.Scratch(), entry.Name()))
		}
	}
	d.board.Sweep(ctx, before)
}
