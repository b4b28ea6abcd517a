package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/logmark"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// logName is the key that names a task's log, and the placeholder for it.
const logName = "log"

// hasLog reports whether {log} stands for the step's log. A value of each with that name comes first, so that
// adding a log to such a step does not change its command.
func (sub *substituter) hasLog() bool {
	isTaken := slices.ContainsFunc(sub.axes, func(a axis) bool { return a.name == logName })
	return !isTaken && sub.step.body.Get(logName).Exists()
}

// decodeLog reads the name of a task's log. The graph checks it against the workflow's other files.
func (td *taskDecoder) decodeLog(node document.Node) string {
	td.fill.checkEmptyEnds(node, fromOutputs)
	text := td.fill.text(node, "one file name, such as logs/map.log", fromOutputs)
	name := td.checkedName(node, text)
	td.fill.log = name
	switch {
	case name == "":
	case td.w.Remote.Has(name) || td.w.Remote.UnknownSite(name) != "":
		node.Failf("%q is on another site, and logs are kept on the device; "+
			"give a name in the workflow's folder%s", name, td.fill.inTask())
	case name == "." || strings.HasSuffix(text, "/"):
		node.Failf("%q is a folder; name a file in it%s", text, td.fill.inTask())
	case !workflow.Inside(name):
		node.Failf("%q is not inside the workflow's folder; "+
			"give a relative name with no .. in it%s", name, td.fill.inTask())
	case isReserved(name):
		node.Failf("%q lies in %s, which holds the state of runs; choose another folder", name, workflow.ReservedFolder)
	case td.w.DevicePath(name) == td.ownFile:
		node.Failf("%q is this workflow file, and a run would replace it; choose another name", name)
	}
	return name
}

// logTest returns a test of whether a file is a log that a run has written, which no glob matches.
func logTest(w *workflow.Workflow) func(name string) bool {
	marks := logmark.In(w.DevicePath(workflow.ReservedFolder))
	hasLogs := marks.Any()
	return func(name string) bool { return hasLogs && marks.Has(name, w.DevicePath(name)) }
}
