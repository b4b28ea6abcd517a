package probe

import (
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// ProgramsOf lists what a site must have to run a workflow's tasks, for Options.Programs. A task in a
// container brings its own programs, and needs only a container engine. So it is with conda.
func ProgramsOf(w *workflow.Workflow) (programs []string) {
	for i := range w.Tasks {
		command := w.Tasks[i].Command
		if command == nil {
			continue
		}
		needs := command.Needs
		if command.Container != "" {
			needs = []string{platform.Containers}
		}
		if command.Conda != nil {
			needs = []string{platform.Conda}
		}
		for _, program := range needs {
			if !slices.Contains(programs, program) {
				programs = append(programs, program)
			}
		}
	}
	return programs
}
