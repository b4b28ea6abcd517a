package dot

import (
	"reflect"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/filename"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/workflow"
)

// flatLine starts the comments in which Write repeats the workflow as flat JSON. Weights alone cannot
// say which tasks share a file, or where a task may run.
const flatLine = "//| "

// restoreFlatForm replaces what the weights gave with the flat form in the comments, if the two agree.
func restoreFlatForm(text string, w *workflow.Workflow, log *warning.Log) {
	var flat strings.Builder
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, flatLine); found {
			flat.WriteString(rest)
		}
	}
	if flat.Len() == 0 {
		return
	}
	g := decodeFlatForm(flat.String(), w.Path, w.Dir)
	if g == nil || !drawsSameGraph(g, text, w) {
		log.Note(0, "a graph that was changed after Tierwise wrote it is read by its weights alone", w.Path)
		return
	}
	*w = *g.Workflow
	for i := range w.Tasks {
		w.Tasks[i].Line = 0 // these were counted within the comments, not in the file
	}
}

// decodeFlatForm returns nil for a text that Write could not have written.
func decodeFlatForm(flat, path, dir string) *workflow.Graph {
	doc, err := document.Parse(path, flat)
	if err != nil {
		return nil
	}
	for _, task := range doc.Root().Get("tasks").Pairs() {
		if task.Get("run").Exists() || task.Get("each").Exists() { // a comment must not hide a command
			return nil
		}
	}
	w := &workflow.Workflow{Path: path, Dir: dir}
	workflowfile.Decode(doc.Root(), w, filename.Rules{}, workflow.Expansion{})
	g, err := w.Graph()
	if doc.Err() != nil || err != nil {
		return nil
	}
	return g
}

// drawsSameGraph reports whether g would be written as the graph in text, which was read as drawn.
func drawsSameGraph(g *workflow.Graph, text string, drawn *workflow.Workflow) bool {
	var redrawn strings.Builder
	writeGraph(&redrawn, g)
	if strings.HasPrefix(text, redrawn.String()+"// ") {
		return true
	}
	// The text may only have been laid out anew.
	again := &workflow.Workflow{Path: drawn.Path, Dir: drawn.Dir}
	err := readWeights(redrawn.String(), again, &warning.Log{})
	return err == nil && reflect.DeepEqual(again, drawn)
}
