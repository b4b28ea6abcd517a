package state

import (
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// AttemptState says whether an attempt has ended, and how.
type AttemptState string

// An attempt is Running from before it is submitted until its end is known. A Dropped one gave no result.
const (
	Running AttemptState = "open"
	Done    AttemptState = "done"
	Failed  AttemptState = "failed"
	Dropped AttemptState = "dropped"
)

// Attempt is one try at a task.
type Attempt struct {
	// ID is set by Journal.Begin.
	ID, Run int64
	// Name is the job's name on its site.
	Name, Task, Site string
	Cores            float64
	State            AttemptState
	// Outlives is set for a job that goes on without the process that submitted it.
	Outlives     bool
	Began, Ended time.Time
	// FirstOutput is "" for a task with none.
	FirstOutput string
	Recipe      Recipe
	Outputs     []store.Content

	// Provenance is nil for an attempt of an earlier run, unless it is Traced. Of those, results have Params too.
	Provenance *Provenance
	Params     []workflow.Param
	// Seconds is how long its command ran.
	Seconds float64

	// The rest are as in worker.Result.
	Kind    failure.Kind
	Failure string
	Exit    int
	Tail    string
	Logged  bool
}

// ResultKey tells one task's result from another's. It is the task's first output, which stays the same
// when a step is renamed. For a task with no output it is "/" and the id, which no output can be named.
type ResultKey string

// Key is the key under which the attempt counts once it is done.
func (a *Attempt) Key() ResultKey {
	if a.FirstOutput == "" {
		return ResultKey("/" + a.Task)
	}
	return ResultKey(a.FirstOutput)
}

// Mark is a short hash. Marks only explain a difference; keys decide it.
type Mark uint64

// Recipe sums up all that a task's outputs depend on.
type Recipe struct {
	Key                 [32]byte
	Command, Env, After Mark
	// Inputs has a mark for each input and tool, of its name and content.
	Inputs []Mark
}

func (r *Recipe) encode() []byte {
	out := append(make([]byte, 0, len(r.Key)+8*(3+len(r.Inputs))), r.Key[:]...)
	for _, mark := range append([]Mark{r.Command, r.Env, r.After}, r.Inputs...) {
		out = binary.BigEndian.AppendUint64(out, uint64(mark))
	}
	return out
}

func (r *Recipe) decode(data []byte) error {
	if len(data) < len(r.Key)+8*3 || len(data)%8 != 0 {
		return damage("a recipe has the wrong length")
	}
	copy(r.Key[:], data)
	data = data[len(r.Key):]
	marks := make([]Mark, len(data)/8)
	for i := range marks {
		marks[i] = Mark(binary.BigEndian.Uint64(data[8*i:]))
	}
	r.Command = marks[0]
	r.Env = marks[1]
	r.After = marks[2]
	r.Inputs = marks[3:]
	return nil
}

// The columns that scanAttempt reads: without the task's output, and with it.
const (
	briefColumns = `attempts.id, run, name, task, site, cores, state, outlives, began, first_output, recipe, outputs`
	allColumns   = briefColumns + `, ended, kind, failure, exit, tail, logged`
)

func scanAttempt(rows *sql.Rows, whole bool) (*Attempt, error) {
	a := &Attempt{}
	var began, ended int64
	var recipe, outputs sql.RawBytes
	columns := []any{
		&a.ID, &a.Run, &a.Name, &a.Task, &a.Site, &a.Cores, (*string)(&a.State), &a.Outlives, &began,
		&a.FirstOutput, &recipe, &outputs,
	}
	if whole {
		columns = append(columns, &ended, (*string)(&a.Kind), &a.Failure, &a.Exit, &a.Tail, &a.Logged)
	}
	if err := rows.Scan(columns...); err != nil {
		return nil, damage(err.Error())
	}
	a.Began = time.Unix(0, began)
	a.Ended = time.Unix(0, max(began, ended))
	err := errors.Join(a.Recipe.decode(recipe), json.Unmarshal(outputs, &a.Outputs))
	for _, output := range a.Outputs {
		err = errors.Join(err, output.Validate())
	}
	if err != nil {
		return nil, damagedRecord(fmt.Sprintf("task %q", a.Task))
	}
	return a, nil
}
