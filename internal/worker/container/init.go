package container

import (
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/worker/proc"
)

//go:embed init.sh
var initScript string

// initInput is what the container's shell reads from its standard input. Variables go this way
// because an engine writes those that it is given to disk, and would itself obey PATH or HOME.
func initInput(task Task) string {
	var b strings.Builder
	// The braces keep the shell from running any of it before it has read it all.
	b.WriteString("{\n")
	b.WriteString("unset LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME\n")
	const tick = 100 * time.Millisecond
	fmt.Fprintf(&b, "tierwise_idle=%d tierwise_limit=%d\n", task.Idle/tick, task.Limit/tick)
	for _, entry := range task.Env {
		// Plain export would end the shell over a name that it does not take.
		b.WriteString("command export " + proc.Quote(entry) + " 2>/dev/null\n")
	}
	b.WriteString("set --")
	for _, program := range task.Needs {
		b.WriteString(" " + proc.Quote(program))
	}
	b.WriteString("\n" + initScript + "}\n")
	return b.String()
}
