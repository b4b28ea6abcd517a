package slurm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/site/slurm/board"
	"github.com/tierwise/tierwise/internal/site/slurm/cluster"
	"github.com/tierwise/tierwise/internal/site/vm/spool"
	"github.com/tierwise/tierwise/internal/worker"
)

// growth is how much more time or memory a task gets after it has used up an allocation's.
const growth = 4

func (d *dispatcher) teach(task string, l lesson) {
	known := d.lessons[task]
	d.lessons[task] = lesson{time: max(known.time, l.time), memory: max(known.memory, l.memory)}
}

// bury settles the jobs of an allocation that has ended.
func (d *dispatcher) bury(a *allocation, word cluster.Job) {
	// The output tells more than these states, which the pilot's own exit may have set.
	if slices.Contains([]cluster.State{cluster.Unknown, cluster.Completing, cluster.Completed, cluster.Failed, cluster.Cancelled}, word.State) {
		word.State = cmp.Or(cluster.StateIn(a.folder.LastWords()), word.State)
	}
	switch {
	case a.begun() && (a.status.Used || word.State != cluster.Failed):
		d.recordLosses(a, word)
	case a.begun():
		// Another pilot would fail in the same way.
		d.refuseAll(d.waiting(), fmt.Errorf("the worker could begin no task: %s", fate(a, word)))
	default:
		for _, j := range d.awaiting(a) {
			d.refuse(j, noResult, d.neverBegan(j, a, word))
		}
	}
	d.drop(a)
	d.stir()
}

func (d *dispatcher) neverBegan(j *job, a *allocation, word cluster.Job) error {
	switch word.State {
	case cluster.Failed, cluster.Completed, cluster.Unknown:
		if word.Reason == "BadConstraints" {
			return fmt.Errorf("no node can meet the request: %s", fate(a, word))
		}
		return fmt.Errorf("the worker did not start on the compute node, which must share %s and be able to run %s; check slurm.dir: %s",
			d.dir, d.program, fate(a, word))
	}
	return vanished(j.name, "lost the allocation that it waited for: "+fate(a, word))
}

// recordLosses gives a record to each job that its pilot has left without one.
func (d *dispatcher) recordLosses(a *allocation, word cluster.Job) {
	var lost []string
	for _, load := range a.running() {
		lost = append(lost, load.Job)
	}
	for _, j := range d.jobs {
		if !a.runs(j.name) && (j.offeredTo == a || j.claim != nil && j.claim.Allocation == a.folder.Name) {
			lost = append(lost, j.name)
		}
	}
	lost = slices.DeleteFunc(lost, func(name string) bool {
		claim, _ := d.board.ClaimOn(name)
		if claim == nil || claim.Allocation != a.folder.Name {
			return true
		}
		if record, _ := d.board.RecordOf(name); record == nil {
			// Without a record the job has vanished, which is nearly the same.
			_ = d.board.Record(name, spool.NewRecord(d.verdict(name, *claim, a, word)))
		}
		return false
	})
	_ = d.runner.Sweep(func(name string) bool { return !slices.Contains(lost, name) })
	d.stir()
}

// verdict is the outcome of a job whose allocation ended under it.
func (d *dispatcher) verdict(name string, claim board.Claim, a *allocation, word cluster.Job) (worker.Result, error) {
	switch length := a.request.Length; {
	case word.State == cluster.OutOfMemory:
		d.teach(claim.Task, lesson{memory: growth * a.request.Memory})
		return worker.Result{Exit: -1, Kind: failure.Memory, Failure: "its allocation ran out of memory: " + fate(a, word)}, nil
	case word.State != cluster.Timeout:
	case !claim.Fresh:
		d.teach(claim.Task, lesson{time: length})
	case !a.request.Longest:
		d.teach(claim.Task, lesson{time: growth * length})
	default:
		return worker.Result{Exit: -1, Kind: failure.Overtime,
			Failure: fmt.Sprintf("did not end within a whole allocation of %v, the most that slurm.time or the partition allows", length)}, nil
	}
	return noResult, vanished(name, "ended with its allocation: "+fate(a, word))
}

func fate(a *allocation, word cluster.Job) string {
	text := fmt.Sprintf("Slurm job %s is %s", a.id, cmp.Or(string(word.State), "gone"))
	if word.State == cluster.Failed && word.Reason != "" && word.Reason != "None" {
		text += " (" + word.Reason + ")"
	}
	// In any other state, the output only says the same again.
	if said := a.folder.LastWords(); said != "" && (word.State == cluster.Failed || word.State == cluster.Unknown) {
		text += ", and said: " + said
	}
	return text
}
