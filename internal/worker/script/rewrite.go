package script

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// An edit replaces some bytes of the script, or none, with text.
type edit struct {
	offset, length uint
	text           string
}

// position says what the script does about a failure at some place in it.
type position struct {
	// tested means that the script looks at the status, so the shell does not stop on it.
	tested bool
	// excused means that a substitution may fail too.
	excused bool
	// feeds means that the place is in a substitution or before a pipe, and is run for what it prints.
	feeds bool
}

var condition = position{tested: true, excused: true}

// rewriter walks a script in the order of its text, and gathers edits.
type rewriter struct {
	text  string
	shell Shell
	// errexit and pipefail are those options as the script has last set them.
	errexit, pipefail bool
	jobs              jobControl
	exportsFunctions  bool
	// aborters are the script's own functions that end it with a failure.
	aborters []string
	// questions are the pipes whose last part is a test that && goes by.
	questions    []*syntax.Stmt
	ownFunctions []string
	// statuses is the descriptor through which the parts of a pipe report under sh.
	statuses string

	edits     []edit
	functions []string
}

func (r *rewriter) insert(offset uint, text string) {
	r.edits = append(r.edits, edit{offset: offset, text: text})
}

func (r *rewriter) need(functions ...string) {
	for _, function := range functions {
		if !slices.Contains(r.functions, function) {
			r.functions = append(r.functions, function)
		}
	}
}

func (r *rewriter) writeTo(out *strings.Builder) {
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	var done uint
	for _, e := range r.edits {
		out.WriteString(r.text[done:e.offset])
		out.WriteString(e.text)
		done = e.offset + e.length
	}
	out.WriteString(r.text[done:])
}

// errexitOption is the argument of set that gives a subshell the right response to a failure.
func (r *rewriter) errexitOption(at position) string {
	if r.errexit && !at.tested {
		return "-e"
	}
	return "+e"
}

// within rewrites all that a node holds.
func (r *rewriter) within(root syntax.Node, at position) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			r.listed(node, at)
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
		r.listed(s, at)
	}
}

// listed rewrites a statement that stands by itself, and keeps a harmless status from failing it.
func (r *rewriter) listed(s *syntax.Stmt, at position) {
	r.statement(s, at)
	if !r.errexit || at.tested || s.Background || s.Negated {
		return
	}
	switch {
	case hasIdleStatus(s):
		r.insert(end(s), " || :")
	case at.feeds && isAnd(s):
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
	case r.errexit && !at.excused && !r.jobs.manages(s):
		r.insert(s.Pos().Offset(), "( "+r.nameWatcher(s)+r.check(s.Pos(), BackgroundJob))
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

// WatcherName is the process name of a shell that only waits for one program in the background.
// Unlike other shells, it has nothing more to write.
const WatcherName = "tierwise-job"

func (r *rewriter) nameWatcher(job *syntax.Stmt) string {
	if len(words(job.Cmd)) == 0 || calls(job.Cmd, r.ownFunctions...) {
		return ""
	}
	return "{ printf " + WatcherName + " >/proc/self/comm; } 2>/dev/null || :; "
}

func (r *rewriter) command(s *syntax.Stmt, at position) {
	at.excused = at.excused || isTest(s)
	if only := assignedSubstitution(s); only != nil {
		// The assignment takes its status, so the shell sees that.
		at.excused = at.excused || at.tested
		r.substitutionWith(r.setErrexit(at), only.Left, only.Backquotes, only.Stmts, at)
	} else if s.Cmd != nil {
		r.within(s.Cmd, at)
	}
	for _, redirect := range s.Redirs {
		r.within(redirect, at)
	}
	if calls(s.Cmd, "set") {
		r.set(s.Cmd.(*syntax.CallExpr))
	}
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
				// It may not know the option. This one it knows, and it changes nothing in a script.
				r.edits = append(r.edits, edit{arg.Pos().Offset(), uint(len(word)), "ignoreeof"})
			}
		case strings.HasPrefix(word, "-"), strings.HasPrefix(word, "+"):
			on = word[0] == '-'
			if strings.Contains(word, "e") {
				r.errexit = on
			}
		}
	}
}

// and rewrites "a && b". The shell takes a for a test and goes on to the next line if it fails, so
// a is made a statement of its own, unless it really is a test or its success leaves a loop.
func (r *rewriter) and(list *syntax.BinaryCmd, at position) {
	left := at
	left.tested = at.tested || holdsCall(list.Y, "break", "continue", "return", "exit")
	if r.errexit && !at.tested && !list.X.Negated && isTest(list.X) {
		r.questions = append(r.questions, list.X)
	}
	r.statement(list.X, left)
	if r.errexit && !left.tested && !isTest(list.X) {
		r.need(returnFunction)
		r.insert(list.OpPos.Offset(), "; tierwise_return ")
	}
	r.statement(list.Y, at)
}

// or rewrites "a || b". The shell goes past any failure within a group before "||". If b only gives
// up, the script has not dealt with that failure, so the group is made a statement of its own.
func (r *rewriter) or(list *syntax.BinaryCmd, at position) {
	left := list.X
	givesUp := r.errexit && !at.tested && !left.Negated && aborts(list.Y, r.aborters)
	switch {
	case givesUp && isGroup(left) && !changesShell(left, r.ownFunctions):
		r.need(errexitFunction)
		r.insert(left.Pos().Offset(), "set +e; ( set -e; ")
		r.statement(left, at)
		r.insert(list.OpPos.Offset(), " ); tierwise_errexit -e ")
	case givesUp && (isGroup(left) || calls(left.Cmd, r.ownFunctions[len(shellCommands):]...)):
		// A subshell would lose what it sets, so a failure ends the script without b.
		r.need(returnFunction)
		r.statement(left, at)
		r.insert(list.OpPos.Offset(), "; tierwise_return ")
	default:
		r.statement(left, position{tested: true, excused: at.excused || calls(list.Y.Cmd, "true", ":")})
	}
	r.statement(list.Y, at)
}

func (r *rewriter) pipe(s *syntax.Stmt, at position) {
	parts, bars := pipeParts(s)
	if !r.pipefail {
		r.statements(parts, at)
		return
	}
	r.need(writerFunction, cutOffFunction)
	option := r.errexitOption(at)
	closeStatuses := " " + r.statuses + ">&-"
	if r.shell == Sh {
		r.need(pipeFunction)
		r.openFunction("tierwise_pipeline", start(s), end(s))
	}
	writing := at
	writing.feeds = true
	for i, bar := range bars {
		call := fmt.Sprintf(`tierwise_writer %s %s "$@"`, option, writerMode(parts[i], parts[i+1:]))
		if r.shell == Sh {
			call += closeStatuses
		}
		if slices.Contains(r.questions, s) && !calls(parts[i].Cmd, "grep", "zgrep") {
			// The answer would be about a part of the data.
			r.need(checkFunction)
			call += fmt.Sprintf(`; tierwise_ended "$?" %d %s`, s.Pos().Line(), PipePart)
		}
		if r.shell == Sh {
			call += "; tierwise_send"
		}
		r.openFunction("tierwise_part", start(parts[i]), bar)
		r.subshell(parts[i:i+1], writing)
		r.insert(bar, "; }; "+call+"; } ")
	}
	reader := parts[len(bars):]
	if r.shell == Bash {
		r.subshell(reader, at)
		return
	}
	r.insert(start(reader[0]), "{ ")
	r.subshell(reader, at)
	r.insert(end(s), "; }"+closeStatuses+"; }; tierwise_pipe "+option+` "$@"; }`)
}

// writerMode is the second argument of tierwise_writer.
func writerMode(writer *syntax.Stmt, readers []*syntax.Stmt) string {
	switch {
	case calls(writer.Cmd, "tee"):
		return "whole" // if it is cut off, so is the file that it writes
	case slices.ContainsFunc(readers, stopsReading):
		return "listen"
	}
	return "plain"
}

// openFunction begins a group in which the text from one offset to another is a function's body.
func (r *rewriter) openFunction(name string, from, to uint) {
	if !strings.Contains(r.text[from:to], "$?") {
		r.insert(from, "{ "+name+"() { ")
		return
	}
	r.need(returnFunction)
	r.insert(from, "{ tierwise_was=$?; "+name+`() { tierwise_return "$tierwise_was" && :; `)
}

// subshell rewrites statements whose options end with them.
func (r *rewriter) subshell(list []*syntax.Stmt, at position) {
	errexit, pipefail := r.errexit, r.pipefail
	r.statements(list, at)
	r.errexit, r.pipefail = errexit, pipefail
}

func (r *rewriter) substitution(open syntax.Pos, backquotes bool, list []*syntax.Stmt, at position) {
	if r.errexit && !at.excused {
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
	at.feeds = true
	r.subshell(list, at)
}

// The "&& :" after these calls keeps the status that they repeat from counting as a failure.

func (r *rewriter) check(at syntax.Pos, part Part) string {
	r.need(checkFunction, cutOffFunction)
	return "tierwise_check " + strconv.Itoa(int(at.Line())) + " " + string(part) + " && :; "
}

func (r *rewriter) setErrexit(at position) string {
	r.need(errexitFunction)
	return "tierwise_errexit " + r.errexitOption(at) + " && :; "
}
