package classic

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/oddity"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// braunRatio is the tasks for each machine in the benchmarks of Braun and of Nesmachnow.
const braunRatio = 32

// ReadETC reads each task's expected time on each machine. machines, unless 0, is what the user
// says there are.
func ReadETC(text string, machines int, w *workflow.Workflow, log *oddity.Log) error {
	r := &reader{w: w}
	var values []float64
	var header row
	// width is the length of every row below the first, or -1 if they differ.
	width, count := 0, 0
	for row := range rows(text) {
		if count++; count == 1 {
			header = row
		} else if width == 0 || width == len(row.words) {
			width = len(row.words)
		} else {
			width = -1
		}
		if len(values)+len(row.words) > limit.Edges {
			return fmt.Errorf("%s: it has more than %d values, which is the limit", w.Path, limit.Edges)
		}
		for _, word := range row.words {
			values = append(values, r.number(row.line, word))
		}
	}
	if err := r.errs.Err(); err != nil || count == 0 {
		return err
	}
	columns, skipped, err := shape(header, values, width, machines, log)
	switch values = values[skipped:]; {
	case err != nil:
		return fmt.Errorf("%s:%d: %w", w.Path, header.line, err)
	case columns > limit.Machines:
		return fmt.Errorf("%s: it has %d machines, and the limit is %d", w.Path, columns, limit.Machines)
	case len(values)/columns > limit.Tasks:
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	sites := platform.Identical(columns).Sites
	w.Machines, w.Tasks = columns, make([]workflow.Task, len(values)/columns)
	for i := range w.Tasks {
		w.Tasks[i] = workflow.Task{ID: strconv.Itoa(i), Kind: "task", RuntimeOn: make([]workflow.SiteRuntime, columns)}
		for j := range sites {
			w.Tasks[i].RuntimeOn[j] = workflow.SiteRuntime{Site: sites[j].Name, Seconds: values[i*columns+j]}
		}
	}
	return nil
}

// shape finds the number of machines, and how many of the values are a header.
func shape(top row, values []float64, width, machines int, log *oddity.Log) (columns, skipped int, err error) {
	n := len(top.words)
	headed := (n == 2 || n == 3) && top.whole()
	switch side := int(math.Sqrt(float64(len(values)) / braunRatio)); {
	case headed && values[1] > 0 && values[0]*values[1] == float64(len(values)-n) && values[0] > 0:
		return int(values[1]), n, nil
	case n > 1 && (width == n || width == 0 && !headed):
		if promised := values[0]; headed && values[1] == float64(n) && math.Abs(promised-float64(len(values)/n-1)) <= max(1, promised/10) {
			log.Note(top.line, "a first row that is nearly a header, but does not count the rows after it, is taken for a task", strings.Join(top.words, " "))
		}
		return n, 0, nil
	case headed:
		return 0, 0, fmt.Errorf("the header promises %s tasks on %s machines, but %d values follow", top.words[0], top.words[1], len(values)-n)
	case machines > 0 && len(values)%machines == 0:
		return machines, 0, nil
	case machines > 0:
		return 0, 0, fmt.Errorf("%d values are no whole number of tasks on %d machines", len(values), machines)
	case side >= 16 && side*side*braunRatio == len(values):
		log.Note(top.line, "a matrix with no header is taken to have 32 tasks for each machine, as Braun's do", fmt.Sprint(side*braunRatio, " by ", side))
		return side, 0, nil
	}
	return 0, 0, fmt.Errorf("nothing says how many machines these %d values are for; give --machines N, or --format gocj if each is a task's length", len(values))
}
