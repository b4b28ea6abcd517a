package estimate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/workflow"
)

// RequireInputs reports the tools, and the files with no producer, that a run would not find on the
// device, whatever size the workflow states. It passes over the files that are named for another site.
func RequireInputs(g *workflow.Graph) error {
	disk := newFileCheck(g)
	for i := range g.Workflow.Tasks {
		t := &g.Workflow.Tasks[i]
		if t.Command == nil {
			continue
		}
		for _, file := range g.Inputs(int32(i)) {
			if node := &g.Files[file]; node.Producer == workflow.None && node.Home == "" {
				disk.require(t, "input", node.Name, "correct the name, create the file, or add a task that writes it")
			}
		}
		disk.requireTools(t)
	}
	return disk.errs.Err()
}

// A fileCheck looks for files on the device. It blames only the first task that wants a missing one.
type fileCheck struct {
	graph *workflow.Graph
	found map[string]fs.FileInfo
	errs  errlist.List
}

func newFileCheck(g *workflow.Graph) *fileCheck {
	return &fileCheck{graph: g, found: map[string]fs.FileInfo{}}
}

func (s *fileCheck) requireTools(t *workflow.Task) {
	for _, name := range t.Command.Tools {
		if file, known := s.graph.File(name); !known || s.graph.Files[file].Producer == workflow.None {
			s.require(t, "tool", name, "correct the name, or list it under needs if it is an installed program")
		}
	}
}

// require returns nil for a file that is missing or of no use.
func (s *fileCheck) require(t *workflow.Task, role, name, remedy string) fs.FileInfo {
	if info, seen := s.found[name]; seen {
		return info
	}
	s.found[name] = nil
	w := s.graph.Workflow
	path := w.DevicePath(name)
	info, err := os.Stat(path)
	unknownSite := w.Remote.UnknownSite(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && unknownSite != "":
		s.errs.Add(w.Fault(t, fmt.Sprintf("missing %s %q: %s", role, name, unknownSite)))
	case errors.Is(err, fs.ErrNotExist):
		const format = "missing %s %q: no task writes it and %s does not exist; %s"
		s.errs.Add(w.Fault(t, fmt.Sprintf(format, role, name, path, remedy)))
	case err != nil:
		s.errs.Add(w.Fault(t, fmt.Sprintf("%s %q cannot be read: %v", role, name, err)))
	case !info.IsDir() && !info.Mode().IsRegular():
		const format = "%s %q is neither a file nor a folder; save its content to a file first"
		s.errs.Add(w.Fault(t, fmt.Sprintf(format, role, name)))
	default:
		s.found[name] = info
	}
	return s.found[name]
}

// measure returns the bytes of an input, or of all the files in it when it is a folder.
func (s *fileCheck) measure(t *workflow.Task, node *workflow.Node) (float64, bool) {
	w := s.graph.Workflow
	const remedy = "correct the name, add a task that writes it, or, to plan without it, give its size under files"
	info := s.require(t, "input", node.Name, remedy)
	if info == nil {
		return 0, false
	}
	if !info.IsDir() {
		return float64(info.Size()), true
	}
	total := 0.0
	err := archive.Walk(w.DevicePath(node.Name), archive.FollowLinks, func(_, name string, info fs.FileInfo) error {
		switch info.Mode().Type() {
		case 0:
			total += float64(info.Size())
		case fs.ModeDir, fs.ModeSymlink:
		default:
			return fmt.Errorf("%s is %w", name, archive.ErrSpecial)
		}
		return nil
	})
	if err != nil {
		s.errs.Add(w.Fault(t, fmt.Sprintf("input %q cannot be read: %v", node.Name, err)))
		s.found[node.Name] = nil
	}
	return total, err == nil
}
