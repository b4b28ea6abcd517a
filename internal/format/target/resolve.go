package target

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/spelling"
	"github.com/tierwise/tierwise/workflow"
)

// addTarget takes a word as a step, else as a task, else as a file, else as a folder.
func (s *selection) addTarget(t target) error {
	if t.isStep {
		s.addStep(t.text)
		s.targets = append(s.targets, t.text)
		return nil
	}
	isExact := s.addTaskNamed(t.text) || s.addFileNamed(t.text)
	if isExact {
		s.targets = append(s.targets, t.text)
		return nil
	}
	for _, name := range t.files {
		isKnown := s.addFileNamed(name) || s.addFolder(name)
		if isKnown {
			s.targets = append(s.targets, s.asFile(name))
			return nil
		}
	}
	if !s.addPendingWriters(t) {
		return s.whole.Workflow.Fault(nil, s.whyUnknown(t))
	}
	s.targets = append(s.targets, t.text)
	return nil
}

// asFile spells a file's name so that it cannot be taken for a step or a task.
func (s *selection) asFile(name string) string {
	if _, isTask := s.whole.Task(name); isTask || slices.Contains(s.steps(), name) {
		return "./" + name
	}
	return name
}

func (s *selection) addStep(step string) {
	w := s.whole.Workflow
	for i := range w.Tasks {
		if w.Tasks[i].StepName() == step {
			s.wantOutputs(int32(i))
		}
	}
	if slices.Contains(w.Pending, step) {
		s.addPending(step)
	}
}

func (s *selection) addTaskNamed(id string) (found bool) {
	if task, exists := s.whole.Task(id); exists {
		s.wantOutputs(task)
		return true
	}
	step, _, hasValues := strings.Cut(id, "[")
	if hasValues && slices.Contains(s.whole.Workflow.Pending, step) {
		s.addPending(step)
		return true
	}
	return false
}

func (s *selection) addFileNamed(name string) (found bool) {
	if file, exists := s.whole.File(name); exists && s.whole.Files[file].Producer != workflow.None {
		s.want(file)
		return true
	}
	return s.addLinesWriting(name)
}

// addFolder wants the outputs below a folder, and reports whether any are known.
func (s *selection) addFolder(folder string) (found bool) {
	for i, node := range s.whole.Files {
		if node.Producer != workflow.None && holds(folder, node.Name) {
			s.want(int32(i))
			found = true
		}
	}
	if found {
		s.addPendingIn(folder, true)
	}
	return found
}

// addPendingIn adds the pending steps that may write below a folder. Almost any name could be that of a
// folder which a placeholder gives, so that counts only if it is surely a folder.
func (s *selection) addPendingIn(folder string, isSure bool) (found bool) {
	fits := func(output string) bool { return holds(folder, output) || isSure && mayLieIn(output, folder) }
	steps := pendingSteps(s.whole.Workflow, fits)
	s.addPending(steps...)
	return steps != nil
}

func (s *selection) addPendingWriters(t target) (found bool) {
	w := s.whole.Workflow
	for _, name := range t.files {
		writers := PendingWriters(w, name)
		s.addPending(writers...)
		holdsOutputs := s.addPendingIn(name, strings.HasSuffix(t.text, "/") || isFolder(w, name))
		found = found || writers != nil || holdsOutputs
	}
	return found
}

func (s *selection) whyUnknown(t target) string {
	g := s.whole
	for _, name := range t.files {
		for folder := range g.Workflow.Remote.Folders(name) {
			if file, exists := g.File(folder); exists && g.Files[file].Producer != workflow.None {
				const text = "the target %q lies inside the output %q, which is made whole; name that"
				return fmt.Sprintf(text, t.text, folder)
			}
		}
		if _, exists := g.File(name); exists {
			return fmt.Sprintf("the target %q is an input, which no task makes; name an output or a step", t.text)
		}
	}
	if strings.Contains(t.text, "=") && !strings.ContainsAny(t.text, "[/") {
		return fmt.Sprintf("the target %q is no step, task or output; for a parameter, put --set before it", t.text)
	}
	return fmt.Sprintf("the target %q is no step, task or output; %s", t.text, Suggest(g, t.files, s.steps()))
}

// Suggest says what to write in place of a word that a workflow lacks, given its FileNames. With steps, it
// offers those and the tasks as well as the files.
func Suggest(g *workflow.Graph, names, steps []string) string {
	known := slices.Clone(steps)
	for _, node := range g.Files {
		if node.Producer != workflow.None || steps == nil {
			known = append(known, node.Name)
		}
	}
	if steps != nil {
		for i := range g.Workflow.Tasks {
			known = append(known, g.Workflow.Tasks[i].ID)
		}
	}
	for _, name := range names {
		if near := spelling.Nearest(name, known); near != "" {
			return fmt.Sprintf("did you mean %q?", near)
		}
	}
	for _, name := range known {
		if path.Base(name) == path.Base(names[0]) {
			return fmt.Sprintf("did you mean %q?", name)
		}
	}
	if steps == nil {
		return "'tierwise files' lists the files"
	}
	return fmt.Sprintf("name a step such as %q, or a file that 'tierwise files' lists", steps[0])
}
