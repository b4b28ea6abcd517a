package workflow

import (
	"fmt"
	"path"

	"github.com/tierwise/tierwise/internal/base/errlist"
)

// checkLogs refuses a log that has the name of another log, or of a file that a task reads or writes.
func (g *Graph) checkLogs(errs *errlist.List) {
	w := g.Workflow
	writers := map[string]*Task{}
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if t.Command == nil || t.Command.Log == "" {
			continue
		}
		log := t.Command.Log
		if cause := g.logFault(log, writers[log]); cause != "" {
			errs.Add(w.Fault(t, fmt.Sprintf("log: %q %s", log, cause)))
		}
		writers[log] = t
	}
}

// logFault says why a name cannot be that of a log, or is "". other is a task that has that log too, or nil.
func (g *Graph) logFault(log string, other *Task) string {
	file, isFile := g.File(log)
	switch {
	case !Inside(log) || path.Clean(log) != log || g.Workflow.Remote.Has(log):
		return "is not a plain name within the workflow's folder; give one such as logs/map.log"
	case other != nil:
		return fmt.Sprintf("is also the log of task %q; give each task its own, with a placeholder from each", other.ID)
	case isFile && g.Files[file].Producer != None:
		producer := g.Workflow.Tasks[g.Files[file].Producer].ID
		return fmt.Sprintf("is also an output of task %q; choose another name", producer)
	case isFile:
		return "is also an input or a result, and a log can be neither; " +
			"choose another name, or if the task writes it for others to read, name it under outputs"
	}
	return ""
}
