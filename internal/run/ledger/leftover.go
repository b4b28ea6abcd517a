package ledger

import (
	"path"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// Expansion tells a workflow's reader which files earlier runs have left.
func Expansion(known *state.Known) workflow.Expansion {
	return workflow.Expansion{
		Leftover: func(name string) bool { return isLeftover(known, name) },
		Wrote:    func(step, name string) bool { return wrote(known, step, name) },
	}
}

// isLeftover reports whether a file, or a folder that holds it, was written by an earlier run.
func isLeftover(known *state.Known, name string) bool {
	for ; path.Dir(name) != name; name = path.Dir(name) {
		if known.Files[name].Written {
			return true
		}
	}
	return false
}

// wrote goes by content, since a result keeps the name of its first output only.
func wrote(known *state.Known, step, name string) bool {
	file := known.Files[name]
	if !file.Written {
		return false
	}
	isFile := func(output store.Content) bool { return output.Ref == file.Ref }
	for _, result := range known.Results {
		if strings.HasPrefix(result.Task, step+"[") && slices.ContainsFunc(result.Outputs, isFile) {
			return true
		}
	}
	return false
}
