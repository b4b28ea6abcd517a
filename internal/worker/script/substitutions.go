package script

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// substitution rewrites $(…), <(…) and their like, whose status the shell would ignore.
func (r *rewriter) substitution(open syntax.Pos, backquotes bool, list []*syntax.Stmt, at position) {
	if r.errexit && !at.mayFail {
		r.substitutionWith(r.check(open, Substitution), open, backquotes, list, position{})
	} else {
		r.substitutionWith(r.setErrexit(condition), open, backquotes, list, condition)
	}
}

// substitutionWith has a substitution begin with the given commands.
func (r *rewriter) substitutionWith(first string, open syntax.Pos, backquotes bool, list []*syntax.Stmt, at position) {
	if len(list) == 0 {
		return
	}
	if len(list) == 1 && list[0].Cmd == nil && list[0].Redirs[0].Op == syntax.RdrIn {
		first += "cat " // bash reads the file of $(<file) only if nothing else is there
	}
	inside := open.Offset() + uint(len("$("))
	if backquotes {
		inside = open.Offset() + uint(strings.IndexByte(r.text[open.Offset():], '`')) + 1
	}
	r.insert(inside, first)
	at.captured = true
	r.subshell(list, at)
}

// assignedSubstitution returns the substitution of a statement such as x=$(…), if it has just one.
func assignedSubstitution(s *syntax.Stmt) *syntax.CmdSubst {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) > 0 || len(s.Redirs) > 0 {
		return nil
	}
	var found []syntax.Node
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			found = append(found, node)
			return false
		}
		return true
	})
	if len(found) != 1 {
		return nil
	}
	only, _ := found[0].(*syntax.CmdSubst)
	return only
}

// check returns the commands that make a subshell end the whole script if it fails. They repeat the last
// status, and "&& :" keeps that from counting as a failure.
func (r *rewriter) check(at syntax.Pos, part Part) string {
	r.need(checkFunction, readerGoneFunction)
	return "tierwise_check " + strconv.Itoa(int(at.Line())) + " " + string(part) + " && :; "
}

// setErrexit returns the commands that set -e or +e in a subshell. They end in "&& :" as those of check do.
func (r *rewriter) setErrexit(at position) string {
	r.need(errexitFunction)
	return "tierwise_errexit " + r.errexitOption(at) + " && :; "
}
