package format

import (
	"testing"
)

func TestLog(t *testing.T) {
	w := read(t, `tasks:
  writes: {outputs: a b.bam, log: "./logs/{outputs.stem}.log", run: "map 2> {log}"}
  prints: {log: prints.log, run: map}
  named: {each: {log: [x]}, log: "{log}.log", run: "cat {log}"}
`)
	writes, prints, named := w.Tasks[0].Command, w.Tasks[1].Command, w.Tasks[2].Command
	equal(t, "the log", writes.Log, "logs/a b.log")
	equal(t, "the script", writes.Script, "map 2> 'logs/a b.log'")
	equal(t, "which write their logs", []bool{writes.WritesLog, prints.WritesLog}, []bool{true, false})
	equal(t, "the script with a value called log", named.Script, "cat x")
}

func TestBadLogs(t *testing.T) {
	for log, want := range map[string]string{
		"[a, b]":        "one file name",
		"../a":          "not inside the workflow's folder",
		"logs/":         "is a folder",
		".tierwise/a":   "holds the state of runs",
		"workflow.yaml": "is this workflow file",
		"hpc:/a.log":    "logs are kept on the device",
		"in":            "is also an input",
		"out":           "is also an output",
	} {
		text := "tasks:\n  a: {inputs: in, outputs: out, run: map, log: " + log + "}\n"
		w, _, err := ReadWorkflow(folder(t, "workflow.yaml", text), Options{Platform: lab()})
		if err == nil {
			_, err = w.Graph()
		}
		wantError(t, err, "workflow.yaml:2", want)
	}
}
