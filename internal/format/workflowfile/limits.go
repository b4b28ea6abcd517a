package workflowfile

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/sheet"
	"github.com/tierwise/tierwise/workflow"
)

// A sizeLimit counts the bytes of names and commands as they are built.
type sizeLimit struct {
	used int
	// exceeded is set once this limit or any other is passed, and stops all expansion.
	exceeded bool
}

// add counts so many more bytes, and records a fault at the node if they pass the limit.
func (l *sizeLimit) add(at document.Node, bytes int) {
	if !l.exceeded && bytes > maxBytes-l.used {
		at.Failf("the tasks' file names and commands pass 1 GiB, which is the limit; " +
			"gather in stages, or split the workflow")
		l.exceeded = true
	}
	l.used += bytes
}

// An amount is a number of values or files, and the bytes of their names together.
type amount struct{ count, bytes float64 }

// lengths holds the mean length of what placeholders stand for, by the text within their braces.
type lengths map[string]float64

// A size is the least that a step expands to.
type size struct {
	tasks float64
	// bytes is for one task, and outputs for all of them.
	bytes   float64
	outputs amount
}

// A measurer works out sizes from the text of steps. What only expanding can tell, such as the
// matches of a glob, counts for nothing until its step's turn comes.
type measurer struct {
	w        *workflow.Workflow
	findStep func(name string) *step
	sizes    map[*step]size
	rows     map[string]int
	depth    int
}

func newMeasurer(d *decoder) measurer {
	return measurer{w: d.w, findStep: d.findStep, sizes: map[*step]size{}, rows: map[string]int{}}
}

// checkSize refuses a workflow that is too large before its first steps fill the memory.
func (d *decoder) checkSize() {
	if !d.hasEach {
		return
	}
	m := &d.measurer
	tasks, bytes := 0.0, 0.0
	for i := 0; !d.size.exceeded && i < len(d.steps); i++ {
		s := &d.steps[i]
		if !s.hasEach {
			tasks++
			continue
		}
		size := m.step(s)
		tasks += size.tasks
		bytes += size.tasks * size.bytes
		switch {
		case tasks > maxTasks:
			s.body.Get("each").Failf("%v", limit.ErrTasks)
			d.size.exceeded = true
		case bytes > maxBytes:
			d.size.add(s.name, maxBytes+1)
		}
	}
}

// checkStepSize measures a step again, now that its values are known and before its tasks are built.
func (td *taskDecoder) checkStepSize(tasks int) {
	// Fewer tasks than this are built about as fast as they are measured.
	const many = 10_000
	if tasks < many {
		return
	}
	known := lengths{}
	for _, text := range scalars(td.step.body) {
		for _, label := range inBraces.FindAllString(text, -1) {
			inner := label[1 : len(label)-1]
			known[inner] = td.fill.meanLength(inner)
		}
	}
	size := td.measurer.tasks(td.step, float64(tasks), known)
	td.measurer.sizes[td.step] = size
	if size.tasks*size.bytes > float64(maxBytes-td.size.used) {
		td.size.add(td.step.name, maxBytes+1)
	}
}

// meanLength is 0 for anything but a value of each.
func (sub *substituter) meanLength(inner string) float64 {
	root, _, _ := strings.Cut(inner, ".")
	if !slices.ContainsFunc(sub.axes, func(a axis) bool { return a.name == root }) {
		return 0
	}
	p, err := sub.resolve(inner, fromEach)
	if err != nil {
		return 0
	}
	a := &sub.axes[p.axis]
	total := 0
	for i, value := range a.values {
		if a.table != nil {
			value = a.table.cells(i, p.column)[0]
		}
		total += len(pathPart(value, p.part))
	}
	return float64(total) / float64(len(a.values))
}

func (m *measurer) step(s *step) size {
	if known, seen := m.sizes[s]; seen || s == nil || m.depth > maxChain {
		return known
	}
	m.sizes[s] = size{} // ends a cycle, which expanding reports
	m.depth++
	tasks, known := 1.0, lengths{}
	for name, values := range s.body.Get("each").Pairs() {
		axis := m.axis(values)
		tasks = min(tasks*axis.count, maxTasks+1)
		known[name.Raw()] = axis.bytes / max(1, axis.count)
	}
	m.sizes[s] = m.tasks(s, tasks, known)
	m.depth--
	return m.sizes[s]
}

// tasks measures so many tasks of a step, by the bytes that building them would take.
func (m *measurer) tasks(s *step, count float64, known lengths) size {
	inputs, inputBytes := m.files(s.body.Get("inputs"), known)
	known["inputs"] = inputs.bytes
	outputs, outputBytes := m.files(s.body.Get("outputs"), known)
	known["outputs"] = outputs.bytes
	bytes := inputBytes + outputBytes + leastLength(s.body.Get("run").Raw(), known)
	for name := range s.body.Get("each").Pairs() {
		bytes += known[name.Raw()] // in the task's id
	}
	for name := range s.body.Get("after").Items() {
		bytes += nameBytes * m.step(m.findStep(name.Raw())).tasks
	}
	return size{tasks: count, bytes: bytes, outputs: amount{count * outputs.count, count * outputs.bytes}}
}

func (m *measurer) axis(values document.Node) amount {
	switch {
	case values.Kind() == document.List:
		total := 0
		for item := range values.Items() {
			total += len(item.Raw())
		}
		return amount{float64(values.Len()), float64(total)}
	case values.Get("range").Exists():
		return rangeAmount(values.Get("range"))
	case values.Get("from").Exists():
		return m.step(m.findStep(values.Get("from").Raw())).outputs
	case values.Get("csv").Exists() && !values.Get("by").Exists():
		return amount{count: float64(m.countRows(values.Get("csv").Raw()))}
	}
	return amount{count: 1}
}

func rangeAmount(node document.Node) amount {
	r, err := parseRange(node, document.Node.Raw)
	if err != nil {
		return amount{}
	}
	// Half of the values are at least as long as the one in the middle.
	digits := func(n int64) int { return max(r.width, len(strconv.FormatInt(n, 10))) }
	bytes := 1.0
	if r.first >= 0 {
		bytes = float64(digits(r.first)+digits(r.first+(r.count()-1)/2*r.stride)) / 2
	}
	return amount{float64(r.count()), float64(r.count()) * bytes}
}

// countRows is 0 for a table that is not on disk, or that can be read only once, as a pipe.
func (m *measurer) countRows(name string) int {
	if rows, known := m.rows[name]; known {
		return rows
	}
	path := m.w.DevicePath(name)
	m.rows[name] = 0
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		text, _ := textfile.Read(path) // expanding reports a fault
		m.rows[name] = sheet.CountRows(text)
	}
	return m.rows[name]
}

// entries lists the file names and the {from: step} entries of inputs or outputs.
func entries(files document.Node) (all []document.Node) {
	if files.Kind() != document.Map || files.Get("from").Exists() {
		return slices.Collect(files.Items())
	}
	for _, group := range files.Pairs() {
		all = slices.AppendSeq(all, group.Items())
	}
	return all
}

// files measures the inputs or outputs of one task, and the bytes that the task takes to hold them.
func (m *measurer) files(files document.Node, known lengths) (all amount, held float64) {
	for _, entry := range entries(files) {
		text := entry.Raw()
		named := amount{1, leastLength(text, known)}
		if from := entry.Get("from"); from.Exists() {
			named = m.step(m.findStep(from.Raw())).outputs
		} else if inBraces.FindString(text) == text && strings.Contains(text, ".") {
			named.count = 0 // it may be an empty cell
		}
		all.count += named.count
		all.bytes += named.bytes
		held += named.count * nameBytes
		if strings.Contains(text, "{") { // other names share their text
			held += named.bytes
		}
	}
	return all, held
}

var inBraces = regexp.MustCompile(`[${]?\{[^{}\n]*\}`)

// leastLength is that of a text once its placeholders are replaced.
func leastLength(text string, known lengths) float64 {
	length := float64(len(text))
	for _, label := range inBraces.FindAllString(text, -1) {
		length += known[label[1:len(label)-1]] - float64(len(label))
	}
	return length
}
