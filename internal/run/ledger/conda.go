package ledger

import (
	"crypto/sha256"
	"fmt"

	"github.com/tierwise/tierwise/workflow"
)

// condaSums holds the hash of each conda environment's content, since many tasks share one and it can be long.
type condaSums map[*workflow.Conda]string

func (sums condaSums) add(conda *workflow.Conda) {
	if conda != nil && sums[conda] == "" {
		sums[conda] = fmt.Sprintf("%x", sha256.Sum256([]byte(conda.Content)))
	}
}

// appendTo adds a command's environment to some fields. A command that has none leaves them as they are.
// The name of a file is left out, so that renaming it reruns nothing.
func (sums condaSums) appendTo(f fields, c *workflow.Command) fields {
	if c.Conda == nil {
		return f
	}
	return f.with(sums[c.Conda] + c.Conda.Name)
}

// describe names an environment for the record of an attempt. It is "" for nil.
func (sums condaSums) describe(conda *workflow.Conda) string {
	switch {
	case conda == nil:
		return ""
	case conda.FromFile():
		return conda.File + ", sha256 " + sums[conda]
	}
	return conda.Name
}

// envDifference says what can have changed the part of a recipe that holds a command's env and its conda.
func envDifference(c *workflow.Command) string {
	switch {
	case c.Conda != nil && len(c.Env) > 0:
		return "its conda environment or a variable in its env changed"
	case c.Conda != nil:
		return "its conda environment changed"
	case len(c.Env) > 0:
		return "a variable in its env changed"
	}
	return "its conda or its env was removed"
}
