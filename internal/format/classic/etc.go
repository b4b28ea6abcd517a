package classic

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// braunRatio is the tasks for each machine in the benchmarks of Braun and of Nesmachnow.
const braunRatio = 32

// ReadETC reads each task's expected time on each machine. machines, unless 0, is what the user
// says there are.
func ReadETC(text string, machines int, w *workflow.Workflow, log *warning.Log) error {
	l, err := measure(w.Path, text)
	if err != nil || l.rows == 0 {
		return err
	}
	columns, skipped, shapeErr := shape(l, machines, log)
	switch {
	case shapeErr != nil:
	case columns > limit.Machines:
		return fmt.Errorf("%s: it has %d machines, and the limit is %d", w.Path, columns, limit.Machines)
	case (l.values-skipped)/columns > limit.Tasks:
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	r := &reader{w: w}
	values := make([]float64, 0, l.values)
	for row := range rows(text) {
		for word := range strings.FieldsFuncSeq(row.text, separates) {
			values = append(values, r.number(row.line, word))
		}
	}
	// A mistyped number explains a wrong shape, so it is reported first.
	if err := r.errs.Err(); err != nil {
		return err
	}
	if shapeErr != nil {
		return fmt.Errorf("%s:%d: %w", w.Path, l.top.line, shapeErr)
	}
	buildMatrix(w, values[skipped:], columns)
	return nil
}

func buildMatrix(w *workflow.Workflow, values []float64, columns int) {
	sites := platform.Identical(columns).Sites
	w.Machines = columns
	w.Tasks = make([]workflow.Task, len(values)/columns)
	for i := range w.Tasks {
		w.Tasks[i] = workflow.Task{ID: strconv.Itoa(i), Kind: "task", RuntimeOn: make([]workflow.SiteRuntime, columns)}
		for j := range sites {
			w.Tasks[i].RuntimeOn[j] = workflow.SiteRuntime{Site: sites[j].Name, Seconds: values[i*columns+j]}
		}
	}
}

// shape finds the number of machines, and how many of the values are a header.
func shape(l layout, machines int, log *warning.Log) (columns, skipped int, err error) {
	n := l.top.count
	headed := (n == 2 || n == 3) && l.top.whole()
	var tasks, promised float64
	if headed {
		tasks, _ = strconv.ParseFloat(l.top.words()[0], 64)
		promised, _ = strconv.ParseFloat(l.top.words()[1], 64)
	}
	braunMachines := int(math.Sqrt(float64(l.values) / braunRatio))
	switch {
	case tasks > 0 && promised > 0 && tasks*promised == float64(l.values-n):
		return int(promised), n, nil
	case n > 1 && (l.width == n || l.width == 0 && !headed):
		if promised == float64(n) && math.Abs(tasks-float64(l.rows-1)) <= max(1, tasks/10) {
			const rule = "a first row that is nearly a header, but miscounts the rows after it, is taken for a task"
			log.Note(l.top.line, rule, strings.Join(l.top.words(), " "))
		}
		return n, 0, nil
	case headed:
		return 0, 0, fmt.Errorf("the header promises %.0f tasks on %.0f machines, but %d values follow",
			tasks, promised, l.values-n)
	case machines > 0 && l.values%machines == 0:
		return machines, 0, nil
	case machines > 0:
		return 0, 0, fmt.Errorf("%d values do not divide into rows of %d machines; check --machines",
			l.values, machines)
	case braunMachines >= 16 && braunMachines*braunMachines*braunRatio == l.values:
		const rule = "a matrix with no header is taken to have 32 tasks for each machine, as Braun's do"
		log.Note(l.top.line, rule, fmt.Sprint(braunMachines*braunRatio, " by ", braunMachines))
		return braunMachines, 0, nil
	}
	return 0, 0, fmt.Errorf("nothing says how many machines these %d values are for; "+
		"give --machines N, or --format gocj if each is a task's length", l.values)
}
