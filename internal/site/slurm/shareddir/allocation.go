package shareddir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// LogName is the file in an allocation's folder that takes its output.
const LogName = "log"

const (
	requestFile   = "request"
	idFile        = "id"
	statusFile    = "status"
	dismissedFile = "dismissed"
	offerPrefix   = "offer."
	stopPrefix    = "stop."
)

// Request is what Slurm was asked for.
type Request struct {
	// Site is the one whose cores and memory it counts against. Several may share a folder.
	Site string `json:"site"`
	// Terms differ between allocations that cannot stand in for each other.
	Terms string `json:"terms"`
	// Made is by the clock of a login node.
	Made time.Time `json:"made"`
	Room
	Length time.Duration `json:"length"`
	// Longest means that the site allows no greater Length.
	Longest bool `json:"longest,omitempty"`
}

// Status is what an allocation's pilot says of itself.
type Status struct {
	// Key is the public key for which offers are sealed.
	Key   []byte    `json:"key"`
	Began time.Time `json:"began"`
	// Restarts is how often Slurm had requeued the allocation when the pilot began.
	Restarts int `json:"restarts,omitempty"`
	// Running are the jobs that it has begun and not seen to their end.
	Running []Load `json:"running,omitempty"`
	// Used means that it has begun a job, and Closed that it will begin no more.
	Used   bool `json:"used,omitempty"`
	Closed bool `json:"closed,omitempty"`
	// Leaving means that it is about to exit.
	Leaving bool `json:"leaving,omitempty"`
}

// Load is the room that one job takes.
type Load struct {
	Job string `json:"job"`
	Room
}

// InUse is what the running jobs hold together.
func (s *Status) InUse() (held Room) {
	for _, load := range s.Running {
		held = held.Plus(load.Room)
	}
	return held
}

// Allocation is the folder of one allocation.
type Allocation struct {
	// Name is also its job name in Slurm.
	Name, Dir string
}

// Allocation returns a folder, which need not exist.
func (d Dir) Allocation(name string) Allocation {
	return Allocation{Name: name, Dir: filepath.Join(d.allocations, name)}
}

// Allocations returns the names of those that have a folder, in order.
func (d Dir) Allocations() ([]string, error) { return list(d.allocations) }

func (a Allocation) in(name string) string { return filepath.Join(a.Dir, name) }

// Make comes before Slurm hears of the allocation, so that a crash leaves none that cannot be found.
func (a Allocation) Make(r Request) error {
	if err := os.Mkdir(a.Dir, 0o700); err != nil {
		return err
	}
	if err := replace(a.in(requestFile), r); err != nil {
		return errors.Join(err, a.Remove())
	}
	return nil
}

// Remove deletes the folder.
func (a Allocation) Remove() error { return archive.Remove(a.Dir) }

// Request returns nil until Make is done.
func (a Allocation) Request() (*Request, error) { return read[Request](a.in(requestFile)) }

// SetID keeps Slurm's number for the allocation.
func (a Allocation) SetID(id string) error { return replace(a.in(idFile), id) }

// ID returns "" if Slurm's number is not known.
func (a Allocation) ID() string {
	if id, _ := read[string](a.in(idFile)); id != nil {
		return *id
	}
	return ""
}

// Begin gives the first status, and reports whether no pilot has been here before.
func (a Allocation) Begin(s Status) (bool, error) { return create(a.in(statusFile), s) }

// Report gives a new status.
func (a Allocation) Report(s Status) error { return replace(a.in(statusFile), s) }

// Status returns nil until a pilot has begun.
func (a Allocation) Status() (*Status, error) { return read[Status](a.in(statusFile)) }

// Dismiss tells the pilot to begin no more jobs, and to exit when it has none.
func (a Allocation) Dismiss() error { return unlessAbsent(mark(a.in(dismissedFile))) }

// Stop tells the pilot to stop a job.
func (a Allocation) Stop(job string) error { return unlessAbsent(mark(a.in(stopPrefix + job))) }

// DropStop removes the request to stop a job.
func (a Allocation) DropStop(job string) { _ = os.Remove(a.in(stopPrefix + job)) }

// Inbox is what waits for a pilot.
type Inbox struct {
	// Offers and Stops are names of jobs.
	Offers, Stops []string
	Dismissed     bool
}

// Inbox looks into the folder.
func (a Allocation) Inbox() (Inbox, error) {
	files, err := list(a.Dir)
	var m Inbox
	for _, file := range files {
		if job, ok := strings.CutPrefix(file, offerPrefix); ok {
			m.Offers = append(m.Offers, job)
		} else if job, ok := strings.CutPrefix(file, stopPrefix); ok {
			m.Stops = append(m.Stops, job)
		} else if file == dismissedFile {
			m.Dismissed = true
		}
	}
	return m, err
}

// OutputTail returns the end of what the pilot and Slurm wrote to the allocation's output.
func (a Allocation) OutputTail() string {
	const most = 1 << 10
	file, err := os.Open(a.in(LogName))
	if err != nil {
		return ""
	}
	defer file.Close()
	// A shorter file refuses this, and is read from its start.
	_, _ = file.Seek(-most, io.SeekEnd)
	text, _ := io.ReadAll(io.LimitReader(file, most))
	return strings.TrimSpace(string(text))
}
