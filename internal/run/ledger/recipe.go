package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
)

// fields is texts joined so that no two lists of them give the same bytes.
type fields []byte

func (f fields) with(texts ...string) fields {
	f = binary.AppendUvarint(f, uint64(len(texts)))
	for _, text := range texts {
		f = append(binary.AppendUvarint(f, uint64(len(text))), text...)
	}
	return f
}

func (f fields) content(c *store.Content) fields {
	sort := "file"
	if c.Folder {
		sort = "folder"
	} else if c.Executable {
		sort = "program"
	}
	return f.with(string(c.Hash), sort)
}

// Recipe sums up a task's command, outputs, environment, inputs and tools, and the work that it
// comes after. All of those must be known. Stored recipes are compared with these, so a change
// here would rerun everybody's work.
func (l *Ledger) Recipe(task int32) state.Recipe {
	t := &l.Graph.Workflow.Tasks[task]
	key := sha256.New()
	part := make(fields, 0, 256)
	seal := func() state.Mark {
		sum := sha256.Sum256(part)
		key.Write(sum[:])
		part = part[:0]
		return state.Mark(binary.BigEndian.Uint64(sum[:]))
	}
	var r state.Recipe
	part = part.with(scriptOf(t)).with(t.Outputs...)
	for _, list := range t.Command.Lists {
		part = part.with(list.Path).with(list.Names...)
	}
	if t.Command.Container != "" {
		part = part.with(t.Command.Container)
	}
	r.Command = seal()
	for _, v := range l.Env(task) {
		part = part.with(v.Name, v.Value)
	}
	r.Env = seal()
	for _, id := range afterOf(t) {
		parent, _ := l.Graph.Task(id)
		part = part.with(string(l.Tasks[parent].Result.Recipe.Key[:]))
	}
	r.After = seal()
	for _, f := range l.Reads(task) {
		part = part.with(f.Name).content(f.Content)
		r.Inputs = append(r.Inputs, seal())
	}
	key.Sum(r.Key[:0])
	return r
}

// difference says what sets a task's recipe apart from an earlier one.
func (l *Ledger) difference(task int32, now, before *state.Recipe) string {
	earlier := make(map[state.Mark]bool, len(before.Inputs))
	for _, mark := range before.Inputs {
		earlier[mark] = true
	}
	var changed []*File
	for i, f := range l.Reads(task) {
		if !earlier[now.Inputs[i]] {
			changed = append(changed, f)
		}
	}
	switch {
	// A list of inputs is often part of the command too, and is the likelier cause.
	case len(now.Inputs) != len(before.Inputs):
		return fmt.Sprintf("it reads %d files, and read %d", len(now.Inputs), len(before.Inputs))
	case now.Command != before.Command:
		return "its command or outputs changed"
	case now.Env != before.Env:
		return "a variable in its env changed"
	case len(changed) > 1:
		return fmt.Sprintf("%s and %d more of its inputs changed", changed[0].Name, len(changed)-1)
	case len(changed) == 1 && changed[0].Node == nil:
		return "its tool " + changed[0].Name + " changed"
	case len(changed) == 1:
		return "its input " + changed[0].Name + " changed"
	case now.After != before.After:
		return "a task that it comes after changed"
	}
	return "the order of its inputs changed"
}
