package script

import (
	"mvdan.cc/sh/v3/syntax"
)

// and rewrites "a && b". The shell takes a for a test and goes on to the next line if it fails, so
// a is made a statement of its own, unless it really is a test or its success leaves a loop.
func (r *rewriter) and(list *syntax.BinaryCmd, at position) {
	left := at
	left.tested = at.tested || containsCall(list.Y, "break", "continue", "return", "exit")
	if r.errexit && !at.tested && !list.X.Negated && isTest(list.X) {
		r.testedPipes = append(r.testedPipes, list.X)
	}
	r.statement(list.X, left)
	if r.errexit && !left.tested && !isTest(list.X) {
		r.need(returnFunction)
		r.insert(list.OpPos.Offset(), "; tierwise_return ")
	}
	r.statement(list.Y, at)
}

// or rewrites "a || b". The shell goes past any failure within a group before "||". If b only aborts the
// script, it does not deal with that failure, so the group is made a statement of its own.
func (r *rewriter) or(list *syntax.BinaryCmd, at position) {
	left := list.X
	onlyAborts := r.errexit && !at.tested && !left.Negated && aborts(list.Y, r.abortingFunctions)
	switch {
	case onlyAborts && isGroup(left) && !changesShell(left, r.ownFunctions):
		r.need(errexitFunction)
		r.insert(left.Pos().Offset(), "set +e; ( set -e; ")
		r.statement(left, at)
		r.insert(list.OpPos.Offset(), " ); tierwise_errexit -e ")
	case onlyAborts && (isGroup(left) || calls(left.Cmd, r.ownFunctions[len(shellCommands):]...)):
		// A subshell would lose what it sets, so a failure ends the script without b.
		r.need(returnFunction)
		r.statement(left, at)
		r.insert(list.OpPos.Offset(), "; tierwise_return ")
	default:
		r.statement(left, position{tested: true, mayFail: at.mayFail || calls(list.Y.Cmd, "true", ":")})
	}
	r.statement(list.Y, at)
}
