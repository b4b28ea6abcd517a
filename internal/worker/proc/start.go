package proc

import (
	"os/exec"
	"sync"
)

// starting is held for reading while a process is being started, so that AwaitStarts can wait for it.
var starting sync.RWMutex

func start(cmd *exec.Cmd) error {
	starting.RLock()
	defer starting.RUnlock()
	return cmd.Start()
}

// AwaitStarts returns once no process is half started. Call it between writing a program and
// running it: a process forked during the write holds the file open until its own exec, and until
// then running the program fails with "text file busy".
func AwaitStarts() {
	starting.Lock()
	defer starting.Unlock()
}
