package stage

import "slices"

// tempRole is what a task does to the room that temporary files take. A plan knows nothing of that room,
// and would make all the files of one step before it reads any.
type tempRole uint8

const (
	leavesTemp tempRole = iota
	// addsTemp is for a task that writes a temporary file and reads none.
	addsTemp
	// freesTemp is for a task that reads one.
	freesTemp
)

func (c *compiler) tempRoleOf(task int32) tempRole {
	files := &c.Ledger.Files
	isTemp := func(file int32) bool { return files.IsTemp(files.All[file]) }
	switch {
	case slices.ContainsFunc(c.Graph.Inputs(task), isTemp):
		return freesTemp
	case slices.ContainsFunc(c.Graph.Outputs(task), isTemp):
		return addsTemp
	}
	return leavesTemp
}
