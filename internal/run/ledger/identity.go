package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/tierwise/tierwise/internal/learn"
	"github.com/tierwise/tierwise/internal/learn/estimate"
	"github.com/tierwise/tierwise/internal/learn/sample"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

func (f fields) mark() uint64 {
	sum := sha256.Sum256(f)
	return max(1, binary.BigEndian.Uint64(sum[:]))
}

// Identity tells a task's work apart for history. Unlike a recipe, it is known before the task's
// parents have run. Stored samples are compared with it.
func (l *Ledger) Identity(task int32) sample.Identity {
	return sample.Identity{Command: l.command(task), Lineage: l.lineage(task)}
}

func (l *Ledger) command(task int32) uint64 {
	c := l.Graph.Workflow.Tasks[task].Command
	command := fields(nil).with(c.Template, c.Container)
	for _, name := range c.Tools {
		tool := l.tools[name]
		if file, inGraph := l.Graph.File(name); inGraph && (tool.Content == nil || l.Files[file].Producer() != workflow.None) {
			tool = l.Files[file]
		}
		if tool.Producer() == workflow.None && tool.Content != nil {
			command = command.content(tool.Content)
		}
	}
	return command.mark()
}

// lineage is 0 while one of the supplied files that the task depends on has not been read.
func (l *Ledger) lineage(task int32) uint64 {
	if known := l.Tasks[task].lineage; known != 0 {
		return known
	}
	// Ancestors come first, without recursion: a chain may be a million tasks long.
	for stack := []int32{task}; len(stack) > 0; {
		top := stack[len(stack)-1]
		before := len(stack)
		for _, input := range l.Graph.Inputs(top) {
			if parent := l.Graph.Files[input].Producer; parent != workflow.None && l.Tasks[parent].lineage == 0 {
				stack = append(stack, parent)
			}
		}
		if len(stack) == before {
			stack = stack[:before-1]
			if !l.trace(top) {
				return 0
			}
		}
	}
	return l.Tasks[task].lineage
}

// trace works out the lineage of a task whose parents have theirs.
func (l *Ledger) trace(task int32) (known bool) {
	if l.Tasks[task].lineage != 0 {
		return true
	}
	t := &l.Graph.Workflow.Tasks[task]
	text := fields(nil).with(scriptOf(t), t.Command.Container).with(t.Outputs...)
	for _, v := range l.Env(task) {
		text = text.with(v.Name, v.Value)
	}
	for _, f := range l.Reads(task) {
		text = text.with(f.Name)
		switch {
		case f.Producer() != workflow.None:
			text = binary.BigEndian.AppendUint64(text, l.Tasks[f.Producer()].lineage)
		case f.Content == nil:
			return false
		default:
			text = text.content(f.Content)
		}
	}
	l.Tasks[task].lineage = text.mark()
	return true
}

func (l *Ledger) forgetLineages() {
	for i := range l.Tasks {
		l.Tasks[i].lineage = 0
	}
}

// Subject describes the workflow to the learner, on the platform as it is stated.
func (l *Ledger) Subject(p *platform.Platform) *learn.Subject {
	s := &learn.Subject{Graph: l.Graph, Platform: p, Tasks: make([]learn.Task, len(l.Tasks)), Sizes: slices.Repeat([]float64{sample.Unknown}, len(l.Graph.Files))}
	untraced := make([]bool, len(l.Tasks))
	for _, task := range l.Graph.Order {
		// Asking again for each descendant would walk the same ancestors every time.
		untraced[task] = slices.ContainsFunc(l.Graph.Inputs(task), func(file int32) bool {
			return l.Graph.Files[file].Producer != workflow.None && untraced[l.Graph.Files[file].Producer]
		}) || !l.trace(task)
		s.Tasks[task] = learn.Task{Identity: sample.Identity{Command: l.command(task), Lineage: l.Tasks[task].lineage}, Done: !l.Tasks[task].Left()}
	}
	for i := range s.Sizes {
		if content := l.Files[i].Content; content != nil {
			s.Sizes[i] = float64(content.Size)
		}
	}
	return s
}

// Revise has Rest go by some estimates, and returns the stated platform with them too.
func (l *Ledger) Revise(stated *platform.Platform, e *schedule.Estimates) (*platform.Platform, error) {
	g, p, err := estimate.Apply(l.Graph, stated, e)
	if err == nil {
		l.Estimated, l.atFirst = g, p
	}
	return p, err
}
