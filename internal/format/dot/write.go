package dot

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/workflow"
)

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
		t := &tasks[i]
		fmt.Fprintf(out, "  %s [Weight=%s, kind=%s];\n", quote(t.ID), number(t.BaseRuntime()), quote(t.KindName()))
	}
	passed := make([]float64, len(tasks))
	for task := range int32(len(tasks)) {
		for _, file := range g.Inputs(task) {
			if producer := g.Files[file].Producer; producer != workflow.None {
				passed[producer] += g.Files[file].Size
			}
		}
		for _, parent := range g.Parents(task) {
			edge := quote(tasks[parent].ID) + " -> " + quote(tasks[task].ID)
			fmt.Fprintf(out, "  %s [Weight=%s];\n", edge, number(passed[parent]))
			passed[parent] = 0
		}
	}
	fmt.Fprintln(out, "}")
}
