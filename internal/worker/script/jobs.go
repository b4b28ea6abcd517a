package script

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// jobControl says which background jobs a script looks after itself. The failure of such a job does not
// fail the script.
type jobControl struct {
	// all is set if it may kill any job. byPid is set if it kills one, or tests how one ended, by its id.
	all, byPid bool
	// starts are the offsets at which jobs start, and pidUses those at which $! is read.
	starts, pidUses []uint
}

var (
	killWord = regexp.MustCompile(`kill\b`)
	jobName  = regexp.MustCompile(`^(%|0$|jobs$)`)
)

func jobControlOf(file *syntax.File) jobControl {
	var c jobControl
	var killsOnExit, awaitsAll bool
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Background {
				c.starts = append(c.starts, node.Pos().Offset())
			}
		case *syntax.ParamExp:
			if node.Param != nil && node.Param.Value == "!" {
				c.pidUses = append(c.pidUses, node.Pos().Offset())
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt {
				c.noteTested(node.X)
			}
		case *syntax.IfClause:
			if len(node.Cond) > 0 {
				c.noteTested(node.Cond[0])
			}
		case *syntax.CallExpr:
			c.noteKill(node)
			killsOnExit = killsOnExit || calls(node, "trap") && contains(node, matches(killWord))
			awaitsAll = awaitsAll || calls(node, "wait") && len(node.Args) == 1
		}
		return true
	})
	// After a bare wait, a trap finds nothing left to kill.
	c.all = c.all || killsOnExit && !awaitsAll
	return c
}

func (c *jobControl) noteKill(call *syntax.CallExpr) {
	switch {
	case calls(call, "pkill", "killall"):
		c.all = true
	case !calls(call, "kill") || slices.Contains(words(call), "-0"):
	case contains(call, matches(jobName)):
		c.all = true
	default:
		c.byPid = true
	}
}

// noteTested takes a statement whose status the script looks at. A bare wait always succeeds.
func (c *jobControl) noteTested(s *syntax.Stmt) {
	syntax.Walk(s, func(node syntax.Node) bool {
		switch {
		case !calls(node, "wait") || len(words(node)) == 1:
		case slices.Contains(words(node), "-n") || contains(node, matches(jobName)):
			c.all = true
		default:
			c.byPid = true
		}
		return true
	})
}

// manages reports whether the script looks after a job.
func (c *jobControl) manages(job *syntax.Stmt) bool {
	if c.all || !c.byPid {
		return c.all
	}
	start := job.Pos().Offset()
	use := slices.IndexFunc(c.pidUses, func(offset uint) bool { return offset > start })
	if use < 0 {
		// "for job in $(jobs -p)" takes ids without $!.
		return len(c.pidUses) == 0
	}
	startsBetween := func(offset uint) bool { return start < offset && offset < c.pidUses[use] }
	return !slices.ContainsFunc(c.starts, startsBetween)
}

// WatcherName is the process name of a shell that only waits for one program in the background.
// Unlike other shells, it has nothing more to write.
const WatcherName = "tierwise-job"

// watcherNaming returns the command that gives the name WatcherName to the shell of a background job, or ""
// if the job is more than one program.
func (r *rewriter) watcherNaming(job *syntax.Stmt) string {
	if len(words(job.Cmd)) == 0 || calls(job.Cmd, r.ownFunctions...) {
		return ""
	}
	return "{ printf " + WatcherName + " >/proc/self/comm; } 2>/dev/null || :; "
}
