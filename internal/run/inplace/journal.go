package inplace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/workflow"
)

// Journal is a run's journal that also looks at a task's files as the task begins and ends.
type Journal struct {
	*state.Journal
	*Tracker
	notice func(text string)

	mu sync.Mutex
	// running holds the attempts that have begun, by name.
	running map[string]*attempt
	backups backups
	// races holds the files that a task wrote while other lines did not wait for it, with that task.
	races map[string]int32
	// unsaved holds the files whose history has changed.
	unsaved map[string]bool
}

// Start undoes what Assess has found must be undone. The journal must have revoked the forced results.
func (t *Tracker) Start(ctx context.Context, journal *state.Journal, notice func(text string)) (*Journal, error) {
	j := &Journal{
		Journal: journal, Tracker: t, notice: notice,
		running: map[string]*attempt{}, unsaved: map[string]bool{}, races: map[string]int32{},
		backups: backups{byLastWriter: map[int32][]*backup{}},
	}
	if t.idle() {
		return j, nil
	}
	err := j.undoAll(ctx)
	for task := range t.count() {
		if !t.tracks(task) {
			delete(t.tasks, t.task(task).ID)
		}
	}
	err = errors.Join(err, journal.ResetInPlace(t.records()))
	if err != nil {
		j.settleBackups(ctx)
	}
	return j, err
}

// Begin makes a task's files ready for it.
func (j *Journal) Begin(a *state.Attempt) error {
	task, known := j.graph.Task(a.Task) // a workflow with listings gains tasks
	if known && j.tracks(task) {
		if err := j.begin(task, a.Name); err != nil {
			return err
		}
	}
	return j.Journal.Begin(a)
}

func (j *Journal) begin(task int32, name string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	started := j.newAttempt(task)
	j.running[name] = started
	err := started.prepare()
	return errors.Join(err, j.save(nil))
}

// End records what a task did to its files, before its result.
func (j *Journal) End(a *state.Attempt, holder string) error {
	if err := j.end(a); err != nil {
		return err
	}
	return j.Journal.End(a, holder)
}

func (j *Journal) end(a *state.Attempt) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	ended := j.running[a.Name]
	if ended == nil {
		return nil
	}
	delete(j.running, a.Name)
	wrote := ended.recordChanges()
	record := state.TaskRecord{Wrote: slices.Concat(j.tasks[a.Task].Wrote, wrote)}
	slices.Sort(record.Wrote)
	record.Wrote = slices.Compact(record.Wrote)
	_, hasRun := j.tasks[a.Task]
	if a.State == state.Done {
		record.Fingerprint = ended.found
		j.releaseBackups(ended.index)
	} else if !hasRun && record.Wrote == nil {
		return j.save(nil) // a failure does not show that it writes nothing
	}
	j.tasks[a.Task] = record
	return j.save(map[string]state.TaskRecord{a.Task: record})
}

func (j *Journal) save(tasks map[string]state.TaskRecord) error {
	changed := state.InPlace{Files: map[string]state.FileHistory{}, Tasks: tasks}
	for file := range j.unsaved {
		changed.Files[j.root.relative(file)] = *j.files[file]
	}
	clear(j.unsaved)
	if len(changed.Files)+len(changed.Tasks) == 0 {
		return nil
	}
	return j.SaveInPlace(changed)
}

// Finish is for when no task is running. After a run that has succeeded so far, it returns an error
// if a task's files have changed since it began.
func (j *Journal) Finish(ctx context.Context, succeeded bool) []error {
	if j.idle() {
		return nil
	}
	j.settleBackups(ctx)
	for file := range j.files {
		now := stat(file)
		awaitTick(now)
		hashed := j.hashContent(ctx, file, now)
		if hashed {
			j.unsaved[file] = true
		}
	}
	revoked, failures := j.revokeRaces()
	if err := j.save(revoked); err != nil {
		return append(failures, err)
	}
	if !succeeded || failures != nil {
		return failures
	}
	return j.checkAgreement()
}

// revokeRaces revokes the results of all lines that share a file which was wrongly taken for an input.
func (j *Journal) revokeRaces() (revoked map[string]state.TaskRecord, failures []error) {
	revoked = map[string]state.TaskRecord{}
	for _, file := range slices.Sorted(maps.Keys(j.races)) {
		text := j.root.relative(file) + " changed while this line ran, and other lines that name it did not wait; " +
			"check the file and run again, and they will run in order"
		failures = append(failures, j.graph.Workflow.Fault(j.task(j.races[file]), text))
		for _, u := range j.usersOf(file) {
			id := j.task(u.task).ID
			j.revoke(id)
			if record, recorded := j.tasks[id]; recorded {
				revoked[id] = record
			}
		}
	}
	return revoked, failures
}

// checkAgreement fails if the next run would find something to do.
func (j *Journal) checkAgreement() []error {
	const cure = "changed during the run; run again to bring the results up to date"
	for _, file := range slices.Sorted(maps.Keys(j.files)) {
		h := j.files[file]
		changed := len(h.Writes) > 0 && stat(file).stamp != h.Stamp
		if changed && slices.ContainsFunc(j.usersOf(file), user.setsContent) {
			return []error{fmt.Errorf("%q %s", j.root.relative(file), cure)}
		}
	}
	now := j.snapshot()
	warned := false
	for task := range j.firstIncomplete {
		if !j.tracks(task) || j.tasks[j.task(task).ID].Fingerprint == now.expected(task) {
			continue
		}
		// A folder may hold a log of this very run, so that no run would ever succeed.
		if !slices.ContainsFunc(j.uses(task), readsFolder) {
			return []error{j.graph.Workflow.Fault(j.task(task), "a file that it names "+cure)}
		}
		if !warned {
			j.notice(j.graph.Workflow.Fault(j.task(task), "a file in a folder that it names "+cure).Error())
			warned = true
		}
	}
	return nil
}

func (u user) setsContent() bool { return u.access.SetsContent() }

func readsFolder(use workflow.PathUse) bool {
	return !use.Access.IgnoresContent() && !pathset.IsPattern(use.Path) && stat(use.Path).stamp == folder
}
