package script

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// position says what the script does about a failure at some place in it.
type position struct {
	// tested means that the script looks at the status, so the shell does not stop on it.
	tested bool
	// mayFail means that a substitution may fail too.
	mayFail bool
	// captured means that the place is in a substitution or before a pipe, and is run for what it prints.
	captured bool
}

var condition = position{tested: true, mayFail: true}

// rewriter walks a script in the order of its text, and gathers edits.
type rewriter struct {
	patch
	shell Shell
	// errexit and pipefail are those options as the script has last set them.
	errexit, pipefail bool
	jobs              jobControl
	exportsFunctions  bool
	// abortingFunctions are the script's own functions that end it with a failure.
	abortingFunctions []string
	// testedPipes are the pipes whose last part is a test that && goes by.
	testedPipes  []*syntax.Stmt
	ownFunctions []string
	// statuses is the descriptor through which the parts of a pipe report under sh.
	statuses string
}

// errexitOption is the argument of set that gives a subshell the right response to a failure.
func (r *rewriter) errexitOption(at position) string {
	if r.errexit && !at.tested {
		return "-e"
	}
	return "+e"
}

// walk rewrites all that a node holds.
func (r *rewriter) walk(root syntax.Node, at position) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.standalone(node, at)
		case *syntax.FuncDecl:
			r.function(node, at)
		case *syntax.IfClause:
			r.ifClause(node, at)
		case *syntax.WhileClause:
			r.statements(node.Cond, condition)
			r.statements(node.Do, at)
		case *syntax.Subshell:
			r.subshell(node.Stmts, at)
		case *syntax.CmdSubst:
			r.substitution(node.Left, node.Backquotes, node.Stmts, at)
		case *syntax.ProcSubst:
			r.substitution(node.OpPos, false, node.Stmts, at)
		default:
			return true
		}
		return false
	})
}

func (r *rewriter) statements(list []*syntax.Stmt, at position) {
	for _, s := range list {
		r.standalone(s, at)
	}
}

// standalone rewrites a statement that stands by itself, and keeps a harmless status from failing it.
func (r *rewriter) standalone(s *syntax.Stmt, at position) {
	r.statement(s, at)
	if !r.errexit || at.tested || s.Background || s.Negated {
		return
	}
	switch {
	case hasHarmlessStatus(s):
		r.insert(end(s), " || :")
	case at.captured && isAnd(s):
		r.insert(end(s), "; :") // only a test that was false can have left a status
	}
}

// function makes an exported function as strict in another bash as it is in this one.
func (r *rewriter) function(declared *syntax.FuncDecl, at position) {
	block, isBlock := declared.Body.Cmd.(*syntax.Block)
	if isBlock && r.exportsFunctions && r.errexit && r.pipefail {
		r.insert(block.Lbrace.Offset()+1, ` [ $$ = "$tierwise_pid" ] || set -eo pipefail; `)
	}
	r.statement(declared.Body, at)
}

func (r *rewriter) ifClause(clause *syntax.IfClause, at position) {
	for ; clause != nil; clause = clause.Else {
		r.statements(clause.Cond, condition)
		r.statements(clause.Then, at)
	}
}

func (r *rewriter) statement(s *syntax.Stmt, at position) {
	binary, isBinary := s.Cmd.(*syntax.BinaryCmd)
	switch {
	case !s.Background:
	case r.errexit && !at.mayFail && !r.jobs.manages(s):
		r.insert(s.Pos().Offset(), "( "+r.watcherNaming(s)+r.check(s.Pos(), BackgroundJob))
		defer r.insert(s.Semicolon.Offset(), " ) ")
	case isBinary && !isPipe(binary):
		// The list may be split below, and all of it belongs in the background.
		r.insert(s.Pos().Offset(), "{ ")
		defer r.insert(s.Semicolon.Offset(), "; } ")
	}
	at.tested = at.tested || s.Negated
	switch {
	case !isBinary:
		r.command(s, at)
	case isPipe(binary):
		r.pipe(s, at)
	case binary.Op == syntax.AndStmt:
		r.and(binary, at)
	default:
		r.or(binary, at)
	}
}

func (r *rewriter) command(s *syntax.Stmt, at position) {
	at.mayFail = at.mayFail || isTest(s)
	if only := assignedSubstitution(s); only != nil {
		// The assignment takes its status, so the shell sees that.
		at.mayFail = at.mayFail || at.tested
		r.substitutionWith(r.setErrexit(at), only.Left, only.Backquotes, only.Stmts, at)
	} else if s.Cmd != nil {
		r.walk(s.Cmd, at)
	}
	for _, redirect := range s.Redirs {
		r.walk(redirect, at)
	}
	if calls(s.Cmd, "set") {
		r.set(s.Cmd.(*syntax.CallExpr))
	}
}

// set follows a script's own choice of errexit and pipefail.
func (r *rewriter) set(call *syntax.CallExpr) {
	on := false
	for _, arg := range call.Args[1:] {
		switch word := arg.Lit(); {
		case word == "--":
			return
		case word == "errexit":
			r.errexit = on
		case word == "pipefail":
			r.pipefail = on
			if r.shell == Sh {
				// sh may not know pipefail. It knows ignoreeof, which has no effect in a script.
				r.replace(arg.Pos().Offset(), uint(len(word)), "ignoreeof")
			}
		case strings.HasPrefix(word, "-"), strings.HasPrefix(word, "+"):
			on = word[0] == '-'
			if strings.Contains(word, "e") {
				r.errexit = on
			}
		}
	}
}

// subshell rewrites statements whose options end with them.
func (r *rewriter) subshell(list []*syntax.Stmt, at position) {
	errexit, pipefail := r.errexit, r.pipefail
	r.statements(list, at)
	r.errexit, r.pipefail = errexit, pipefail
}
