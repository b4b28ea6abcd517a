package classic

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise/internal/format/joblist"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// An stgTask lists its parents, each with the cost of its edge or without.
type stgTask struct {
	line    int
	seconds float64
	parents []int
	costs   []float64
}

// ReadSTG reads a count of tasks, and then each task's number, time and parents. Tasks 0 and
// count+1 only stand for the entry and the exit.
func ReadSTG(text string, w *workflow.Workflow, log *warning.Log) error {
	r := &reader{w: w}
	next, stop := iter.Pull(rows(text))
	defer stop()
	top, _ := next()
	if top.count != 1 || !top.whole() {
		return fmt.Errorf("%s:%d: expected the number of tasks alone", w.Path, max(1, top.line))
	}
	count, _ := strconv.Atoi(top.words()[0])
	if count > limit.Tasks {
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	if _, err := measure(w.Path, text); err != nil {
		return err
	}
	var tasks []stgTask
	for row, more := next(); more; row, more = next() {
		if len(tasks) == count+2 {
			r.failf(row.line, "line %d promises %d tasks besides the entry and the exit, but more follow",
				top.line, count)
			return r.errs.Err()
		}
		t, ok := r.stgTask(row, len(tasks), count+2, next)
		if !ok {
			return r.errs.Err()
		}
		tasks = append(tasks, t)
	}
	if len(tasks) != count+2 {
		r.failf(top.line, "this promises %d tasks besides the entry and the exit, but there are %d in all",
			count, len(tasks))
	}
	if err := r.errs.Err(); err != nil {
		return err
	}
	buildGraph(w, tasks, log)
	return nil
}

func (r *reader) stgTask(at row, number, total int, next func() (row, bool)) (t stgTask, ok bool) {
	words := at.words()
	if len(words) < 3 || words[0] != strconv.Itoa(number) || !isWhole(words[2]) {
		r.failf(at.line, "expected task %d here, with its time and its count of parents", number)
		return t, false
	}
	t = stgTask{line: at.line, seconds: r.number(at.line, words[1])}
	count, _ := strconv.Atoi(words[2])
	parents := words[3:]
	// Where edges have costs, each parent has a line of its own.
	hasCosts := len(parents) == 0
	for hasCosts && len(parents) < count {
		pair, _ := next()
		if pair.count != 2 {
			break
		}
		edge := pair.words()
		parents = append(parents, edge[0])
		t.costs = append(t.costs, r.number(pair.line, edge[1]))
	}
	if len(parents) != count {
		r.failf(at.line, "task %d is said to have %d parents, and lists %d", number, count, len(parents))
		return t, false
	}
	for _, word := range parents {
		parent, err := strconv.Atoi(word)
		t.parents = append(t.parents, parent)
		if err != nil || parent < 0 || parent >= total {
			r.failf(at.line, "there is no task %q", word)
		}
	}
	return t, true
}

// buildGraph leaves out the entry and the exit if they take no time.
func buildGraph(w *workflow.Workflow, tasks []stgTask, log *warning.Log) {
	last := len(tasks) - 1
	lastHasChildren := slices.ContainsFunc(tasks, func(t stgTask) bool { return slices.Contains(t.parents, last) })
	index := make([]int, len(tasks))
	for i, t := range tasks {
		index[i] = len(w.Tasks)
		isEntry := i == 0 && t.parents == nil
		isExit := i == last && !lastHasChildren
		if t.seconds == 0 && (isEntry || isExit) {
			index[i] = -1
			log.Note(t.line, "a dummy entry or exit task is left out", strconv.Itoa(i))
			continue
		}
		task := workflow.Task{ID: strconv.Itoa(i), Kind: "task", Runtime: &tasks[i].seconds, Line: t.line}
		w.Tasks = append(w.Tasks, task)
	}
	for i, t := range tasks {
		for j, parent := range t.parents {
			switch {
			case index[i] < 0 || index[parent] < 0:
			case t.costs == nil:
				w.Tasks[index[i]].After = append(w.Tasks[index[i]].After, strconv.Itoa(parent))
			default:
				joblist.Pass(w, index[parent], index[i], fmt.Sprint(parent, ">", i), t.costs[j])
			}
		}
	}
}
