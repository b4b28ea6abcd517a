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
	running map[string]*visit
	// formers are by the last task that may write their file.
	formers map[int32][]former
	// unsaved holds the files whose history has changed.
	unsaved map[string]bool
}

// Start undoes what Assess has found must be undone. The journal must have revoked the forced results.
func (t *Tracker) Start(ctx context.Context, journal *state.Journal, notice func(text string)) (*Journal, error) {
	j := &Journal{
		Journal: journal, Tracker: t, notice: notice,
		running: map[string]*visit{}, formers: map[int32][]former{}, unsaved: map[string]bool{},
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
		j.reportFormers()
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

func (j *Journal) begin(task int32, attempt string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	v := j.newVisit(task)
	j.running[attempt] = v
	return errors.Join(v.prepare(), j.save(nil))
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
	v := j.running[a.Name]
	if v == nil {
		return nil
	}
	delete(j.running, a.Name)
	record := state.TaskRecord{Wrote: slices.Concat(j.tasks[a.Task].Wrote, v.conclude())}
	slices.Sort(record.Wrote)
	record.Wrote = slices.Compact(record.Wrote)
	_, hasRun := j.tasks[a.Task]
	if a.Fate == state.Done {
		record.Saw = v.saw
		j.dropFormers(v.index)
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
func (j *Journal) Finish(ctx context.Context, succeeded bool) (failures []error) {
	if j.idle() {
		return nil
	}
	j.reportFormers()
	for file, h := range j.files {
		now := look(file)
		awaitTick(now)
		appended := len(h.Writes) > 0 && h.Base.Hash != "" && now.size > h.Base.Size
		if appended && h.Added.Hash == "" && now.stamp == h.Stamp {
			h.Added, _ = sumPart(ctx, file, h.Base.Size, now.size-h.Base.Size) // without it, Base decides
			j.unsaved[file] = true
		}
	}
	if err := j.save(nil); err != nil {
		return []error{err}
	}
	if !succeeded {
		return nil
	}
	return j.checkAgreement()
}

func (j *Journal) reportFormers() {
	var left []former
	for _, task := range slices.Sorted(maps.Keys(j.formers)) {
		left = append(left, j.formers[task]...)
	}
	if len(left) == 0 {
		return
	}
	text := fmt.Sprintf("%s was not written again; what it held is in %s",
		j.root.relative(left[0].file), j.root.relative(left[0].aside))
	if len(left) > 1 {
		text += fmt.Sprintf(", and likewise for %d more", len(left)-1)
	}
	j.notice(text)
}

func (j *Journal) checkAgreement() []error {
	const cure = "changed during the run; run again to bring the results up to date"
	for _, file := range slices.Sorted(maps.Keys(j.files)) {
		h := j.files[file]
		if len(h.Writes) > 0 && look(file).stamp != h.Stamp && slices.ContainsFunc(j.usersOf(file), user.mustWrite) {
			return []error{fmt.Errorf("%q %s", j.root.relative(file), cure)}
		}
	}
	now := j.snapshot()
	warned := false
	for task := range j.firstIncomplete {
		if !j.tracks(task) || j.tasks[j.task(task).ID].Saw == now.expected(task) {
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

func (u user) mustWrite() bool { return u.access >= workflow.Edits }

func readsFolder(use workflow.PathUse) bool {
	return use.Access != workflow.MakesFolder && !pathset.IsPattern(use.Path) && look(use.Path).stamp == folder
}
