package dot

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/workflow"
)

// flatLine starts the comments that hold the flat form, since weights cannot say which tasks share
// a file, or where a task may run.
const flatLine = "//| "

var (
	bare     = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*|[0-9]+)$`)
	keyword  = regexp.MustCompile(`^(?i:node|edge|graph|digraph|subgraph|strict)$`)
	escapes  = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	restores = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r")
)

func quote(id string) string {
	if bare.MatchString(id) && !keyword.MatchString(id) {
		return id
	}
	return `"` + escapes.Replace(id) + `"`
}

func unquote(id string) string {
	if len(id) >= 2 && id[0] == '"' {
		return restores.Replace(id[1 : len(id)-1])
	}
	return id
}

func number(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// Write writes a workflow as a digraph, without its commands.
func Write(w io.Writer, g *workflow.Graph) error {
	var flat bytes.Buffer
	if err := workflowfile.Write(&flat, g.Workflow); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	writeGraph(out, g)
	fmt.Fprintln(out, "// The whole problem, for Tierwise. It counts only while the graph above is unchanged.")
	for line := range bytes.Lines(flat.Bytes()) {
		fmt.Fprintf(out, "%s%s", flatLine, line)
	}
	return out.Flush()
}

func writeGraph(out io.Writer, g *workflow.Graph) {
	tasks := g.Workflow.Tasks
	fmt.Fprintln(out, "digraph workflow {")
	for i := range tasks {
		fmt.Fprintf(out, "  %s [Weight=%s, kind=%s];\n", quote(tasks[i].ID), number(tasks[i].BaseRuntime()), quote(tasks[i].KindName()))
	}
	passed := make([]float64, len(tasks))
	for task := range int32(len(tasks)) {
		for _, file := range g.Inputs(task) {
			if producer := g.Files[file].Producer; producer != workflow.None {
				passed[producer] += g.Files[file].Size
			}
		}
		for _, parent := range g.Parents(task) {
			fmt.Fprintf(out, "  %s -> %s [Weight=%s];\n", quote(tasks[parent].ID), quote(tasks[task].ID), number(passed[parent]))
			passed[parent] = 0
		}
	}
	fmt.Fprintln(out, "}")
}

// restore replaces what the weights gave with the flat form in the comments, if the two agree.
func restore(text string, w *workflow.Workflow, log *warning.Log) {
	var flat strings.Builder
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, flatLine); found {
			flat.WriteString(rest)
		}
	}
	if flat.Len() == 0 {
		return
	}
	if whole := agreeing(flat.String(), text, w); whole != nil {
		*w = *whole
	} else {
		log.Note(0, "a graph that was changed after Tierwise wrote it is read by its weights alone", w.Path)
	}
}

func agreeing(flat, text string, drawn *workflow.Workflow) *workflow.Workflow {
	doc, err := document.Parse(drawn.Path, flat)
	if err != nil {
		return nil
	}
	for _, task := range doc.Root().Get("tasks").Pairs() {
		if task.Get("run").Exists() || task.Get("each").Exists() { // a comment must not hide a command
			return nil
		}
	}
	whole := &workflow.Workflow{Path: drawn.Path, Dir: drawn.Dir}
	again := &workflow.Workflow{Path: drawn.Path, Dir: drawn.Dir}
	workflowfile.Decode(doc.Root(), whole, workflow.Expansion{})
	g, err := whole.Graph()
	if doc.Err() != nil || err != nil {
		return nil
	}
	var redrawn strings.Builder
	writeGraph(&redrawn, g)
	if !strings.HasPrefix(text, redrawn.String()+"// ") && (readWeights(redrawn.String(), again, &warning.Log{}) != nil || !reflect.DeepEqual(again, drawn)) {
		return nil
	}
	for i := range whole.Tasks {
		whole.Tasks[i].Line = 0 // those of the comments alone
	}
	return whole
}
