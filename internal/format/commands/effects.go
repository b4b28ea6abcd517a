package commands

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tierwise/tierwise/workflow"
)

// effects is what a line does with files, as far as its text shows.
type effects struct {
	// mentions are in the order in which the line comes to them.
	mentions []mention
	// variables are those of the environment that it reads, as NAME=value.
	variables []string
	// incomplete means that it works out the names of some files as it runs.
	incomplete       bool
	appendsToUnknown bool
}

// A mention is a word that may name files.
type mention struct {
	// name is absolute, or leads from the list's folder. It may hold wildcards.
	name   string
	access workflow.Access
	// program is set if nothing is known of what that does with the word.
	program string
	// source is the name that a file gets within this one, should that be a folder.
	source string
	// ofLink means that a link under the name is not followed.
	ofLink bool
	// scratch means that the word looks like a folder for temporary files.
	scratch bool
	// unpacks means that an archive is unpacked into the folder.
	unpacks bool
}

// A tracer follows a line from left to right.
type tracer struct {
	effects
	values
	// sure holds the redirections that have been made if the line succeeds.
	sure map[*syntax.Redirect]bool
	// nesting counts the shells within shells.
	nesting int
}

func effectsOf(file *syntax.File, sure map[*syntax.Redirect]bool) effects {
	t := tracer{sure: sure, values: values{assigned: map[string][]string{}, folders: []string{"."}}}
	t.walk(file)
	if loops(file) {
		// The body of a loop also sees the values that it assigns further on.
		t.effects = effects{}
		t.folders = []string{"."}
		t.walk(file)
	}
	t.variables = t.inherited
	slices.Sort(t.variables)
	return t.effects
}

func loops(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		switch node.(type) {
		case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
			return true
		}
	}
	return false
}

func (t *tracer) walk(node syntax.Node) { syntax.Walk(node, t.visit) }

func (t *tracer) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		t.statement(n)
		return false
	case *syntax.Subshell:
		t.subshell(n.Stmts)
		return false
	case *syntax.CmdSubst:
		t.subshell(n.Stmts)
		return false
	case *syntax.ProcSubst:
		t.subshell(n.Stmts)
		return false
	case *syntax.CallExpr:
		t.call(n)
		return false
	case *syntax.DeclClause:
		t.declaration(n)
		return false
	case *syntax.WordIter:
		t.loopOver(n)
	case *syntax.ParamExp:
		if n.Param != nil {
			t.variable(n.Param.Value)
		}
	case *syntax.UnaryTest:
		t.test(n.Op.String(), n.X)
	case *syntax.BinaryTest:
		t.test(n.Op.String(), n.X, n.Y)
	case *syntax.UnaryArithm:
		t.count(n.X)
	case *syntax.BinaryArithm:
		if n.Op == syntax.Assgn || n.Op == syntax.AddAssgn || n.Op == syntax.SubAssgn {
			t.count(n.X)
		}
	}
	return true
}

func (t *tracer) statement(s *syntax.Stmt) {
	// The shell opens these before the command can change folder, but "sort a > a" means to read a first.
	before := t.folders
	t.redirections(s, syntax.RdrIn)
	if _, simple := s.Cmd.(*syntax.CallExpr); !simple {
		t.outputs(s)
		if s.Cmd != nil {
			t.walk(s.Cmd)
		}
		return
	}
	t.walk(s.Cmd)
	after := t.folders
	t.folders = before
	t.outputs(s)
	t.folders = after
}

func (t *tracer) outputs(s *syntax.Stmt) {
	t.redirections(s, syntax.RdrOut, syntax.RdrClob, syntax.RdrAll, syntax.DplOut,
		syntax.AppOut, syntax.AppAll, syntax.RdrInOut, syntax.WordHdoc)
}

func (t *tracer) redirections(s *syntax.Stmt, operators ...syntax.RedirOperator) {
	for _, r := range s.Redirs {
		if slices.Contains(operators, r.Op) {
			t.walk(r.Word)
			t.redirect(r)
		}
	}
}

func (t *tracer) redirect(r *syntax.Redirect) {
	texts := t.of(r.Word)
	access := workflow.Overwrites
	toDescriptor := r.Op == syntax.DplOut && strings.Trim(r.Word.Lit(), "-0123456789") == ""
	switch {
	case r.Op == syntax.WordHdoc, toDescriptor:
		return
	case r.Op == syntax.RdrIn:
		access = workflow.Reads
	case r.Op == syntax.RdrInOut:
		access = workflow.Edits
	case r.Op == syntax.AppOut, r.Op == syntax.AppAll:
		access = workflow.Appends
	case t.sure[r] && len(texts) == 1 && len(t.folders) == 1:
		access = workflow.Replaces
	}
	t.use(access, texts...)
}

func (t *tracer) subshell(statements []*syntax.Stmt) {
	folders := t.folders
	for _, s := range statements {
		t.statement(s)
	}
	t.folders = folders
}

// nested follows the script of "bash -c".
func (t *tracer) nested(script string) {
	const deepest = 3
	file, err := newParser().syntaxOf(script)
	if err != nil || t.nesting == deepest || strings.Contains(script, anyText) {
		t.incomplete = true
		return
	}
	t.nesting++
	t.subshell(file.Stmts)
	t.nesting--
}

func (t *tracer) call(call *syntax.CallExpr) {
	var args []string
	for _, word := range call.Args {
		t.walk(word)
		args = append(args, t.of(word)...)
	}
	for _, a := range call.Assigns {
		t.assignment(a, len(args) > 0)
	}
	t.run(args)
}

func (t *tracer) declaration(clause *syntax.DeclClause) {
	for _, a := range clause.Args {
		t.assignment(a, clause.Variant.Value == "export")
	}
}

// assignment takes the value of an exported variable as an argument, since a program may open it.
func (t *tracer) assignment(a *syntax.Assign, exported bool) {
	t.walk(a)
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	texts := []string{""}
	switch {
	case a.Array != nil, a.Append:
		texts = []string{anyText}
	case a.Value != nil:
		texts = t.wholeValues(a.Value)
	}
	t.assign(name, texts...)
	if exported && !strings.HasSuffix(name, "PATH") {
		for _, text := range texts {
			t.guess(name, name, text)
		}
	}
}

// wholeValues does not split at spaces, as an assignment does not.
func (t *tracer) wholeValues(word *syntax.Word) []string {
	parts := slices.Clone(word.Parts)
	for i, part := range parts {
		switch part.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			parts[i] = &syntax.DblQuoted{Parts: []syntax.WordPart{part}}
		}
	}
	if texts := t.of(&syntax.Word{Parts: parts}); len(texts) > 0 {
		return texts
	}
	return []string{""}
}

func (t *tracer) loopOver(loop *syntax.WordIter) {
	for _, item := range loop.Items {
		texts := t.of(item)
		t.assign(loop.Name.Value, texts...)
		for _, text := range texts {
			if hasWildcard(text) {
				t.use(workflow.Reads, text)
			}
		}
	}
}

// count notes that arithmetic assigns a number to a variable.
func (t *tracer) count(operand syntax.ArithmExpr) {
	if word, is := operand.(*syntax.Word); is {
		t.assign(word.Lit(), someText)
	}
}

func (t *tracer) test(operator string, operands ...syntax.TestExpr) {
	for _, operand := range operands {
		if word, is := operand.(*syntax.Word); is && slices.Contains(fileTests, operator) {
			t.use(workflow.Reads, t.of(word)...)
		}
	}
}

func (t *tracer) use(access workflow.Access, texts ...string) {
	for _, text := range texts {
		t.add(text, mention{access: access})
	}
}

func (t *tracer) add(text string, m mention) {
	// What starts with someText is a number, or lies in a new temporary folder.
	if text == "" || text == "-" || text == someText || strings.HasPrefix(text, someText+"/") {
		return
	}
	for _, name := range t.paths(text) {
		if strings.HasPrefix(name, someText+"/") {
			continue
		}
		if m.access == workflow.Appends && strings.ContainsAny(name, someText+anyText) {
			t.appendsToUnknown = true
		}
		if strings.Contains(name, anyText) {
			t.incomplete = true
			continue
		}
		m.name = strings.ReplaceAll(name, someText, "*")
		if m.access == workflow.Replaces && hasWildcard(m.name) {
			m.access = workflow.Overwrites
		}
		t.mentions = append(t.mentions, m)
	}
}
