// Package limit holds the bounds that every format keeps to. They are set well above a workflow of
// a million tasks.
package limit

import "fmt"

const (
	// Tasks and Edges bound what a file may hold, or expand to.
	Tasks, Edges = 5_000_000, 50_000_000
	// Depth bounds nesting.
	Depth = 100
	// Machines bounds a platform of identical ones, since the network's tables grow with its square.
	Machines = 1024
)

// ErrTasks is the cause for a file with too many tasks.
var ErrTasks = fmt.Errorf("the workflow would have more than %d tasks, which is the limit; give each task more of the work", Tasks)
