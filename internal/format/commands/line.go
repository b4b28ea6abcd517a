package commands

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

// line is what can be told of a command without running it.
type line struct {
	text string
	// code is the text without a closing comment.
	code   string
	id     string
	number int
	effects
	// program is the first that it runs, or "".
	program string
	// words are those that may name files, and patterns those with wildcards.
	words, patterns []string
	// outputs are the files that it is sure to leave, and doubtful the others that it redirects to.
	outputs, doubtful []string
	// ownPath means that it sets PATH.
	ownPath bool
	// local means that it needs this machine; setsState that it only changes its shell.
	local, setsState bool
}

type parser struct{ *syntax.Parser }

func newParser() parser { return parser{syntax.NewParser(syntax.Variant(syntax.LangBash))} }

func (p parser) syntaxOf(text string) (*syntax.File, error) {
	closingBackslashes := len(text) - len(strings.TrimRight(text, `\`))
	if closingBackslashes%2 == 1 {
		return nil, errors.New("it ends in a backslash")
	}
	// The parser recurses, and these are what it recurses on.
	openings := 0
	for _, opening := range []string{"(", "{", ";", "!"} {
		openings += strings.Count(text, opening)
	}
	if openings > 100*limit.Depth {
		return nil, errors.New("it is too intricate; put it in a script")
	}
	file, err := p.Parse(strings.NewReader(text), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		err = errors.New(fault.Text)
	}
	return file, err
}

func (p parser) parse(text string) (*line, error) {
	file, err := p.syntaxOf(text)
	if err != nil {
		return nil, err
	}
	s := scanner{line: &line{text: text}, values: map[string][]string{"PWD": {"."}}, sure: map[*syntax.Redirect]bool{}}
	s.markSure(file.Stmts)
	syntax.Walk(file, s.visit)
	s.settle()
	s.effects = effectsOf(file, s.sure)
	if len(file.Stmts) > 0 {
		s.code = text[:file.Stmts[len(file.Stmts)-1].End().Offset()]
	}
	return s.line, nil
}

// A scanner finds what a line is sent, and what it leaves, in a private folder. Stored recipes rest on
// both, so a change here reruns finished lines.
type scanner struct {
	*line
	// values holds the variables that it sets, with the values that can be told.
	values map[string][]string
	// sure holds the redirections that have been made if the line succeeds.
	sure map[*syntax.Redirect]bool
	// variables are those that it reads, and targets the files that it redirects to.
	variables, targets, appended []string
	// moved means that it has changed folder, and removes that it runs a program that takes files away.
	moved, removes bool
	// acts means that it does more than change its shell.
	acts bool
}

func (s *scanner) markSure(statements []*syntax.Stmt) {
	for _, statement := range statements {
		for _, r := range statement.Redirs {
			s.sure[r] = true
		}
		switch c := statement.Cmd.(type) {
		case *syntax.Block:
			s.markSure(c.Stmts)
		case *syntax.Subshell:
			s.markSure(c.Stmts)
		case *syntax.TimeClause:
			if c.Stmt != nil {
				s.markSure([]*syntax.Stmt{c.Stmt})
			}
		case *syntax.BinaryCmd:
			if c.Op == syntax.OrStmt {
				s.markSure([]*syntax.Stmt{firstOfChain(c.X)}) // the rest may have been skipped
			} else {
				s.markSure([]*syntax.Stmt{c.X, c.Y})
			}
		}
	}
}

// firstOfChain returns the first of the statements that && joins.
func firstOfChain(statement *syntax.Stmt) *syntax.Stmt {
	if and, is := statement.Cmd.(*syntax.BinaryCmd); is && and.Op == syntax.AndStmt {
		return firstOfChain(and.X)
	}
	return statement
}

func (s *scanner) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		s.call(n)
	case *syntax.Word:
		s.word(n)
	case *syntax.Assign:
		if n.Name != nil {
			s.assign(n.Name.Value, n.Value)
		}
	case *syntax.WordIter:
		s.assign(n.Name.Value, n.Items...)
	case *syntax.ParamExp:
		if n.Param != nil {
			s.variables = append(s.variables, n.Param.Value)
		}
	case *syntax.Redirect:
		s.redirect(n)
	case *syntax.TestClause, *syntax.ArithmCmd:
		s.acts = true
	}
	return true
}

func (s *scanner) assign(name string, words ...*syntax.Word) {
	values := s.values[name]
	for _, word := range words {
		values = append(values, expansions(word, nil)...)
	}
	s.values[name] = values
	if name == "PATH" && len(words) == 1 { // the folders that it adds are sent
		for _, folders := range expansions(words[0], map[string][]string{"PATH": {""}, "PWD": {"."}}) {
			for folder := range strings.FieldsFuncSeq(folders, func(r rune) bool { return r == ':' }) {
				s.words = append(s.words, path.Clean(folder))
			}
		}
	}
}

// removers are the usual programs that take away a file that they are given.
var removers = strings.Fields("rm mv unlink gzip gunzip pigz bgzip bzip2 bunzip2 xz unxz")

// stateSetters change only the shell that runs them.
var stateSetters = strings.Fields("cd pushd popd set shopt source . alias umask ulimit unset trap module")

func (s *scanner) call(call *syntax.CallExpr) {
	if len(call.Args) == 0 {
		return
	}
	name, _ := literal(call.Args[0])
	s.moved = s.moved || name == "cd" || name == "pushd"
	s.removes = s.removes || slices.Contains(removers, path.Base(name))
	if slices.Contains(stateSetters, name) {
		return
	}
	if !s.acts {
		s.program = name
	}
	s.acts = true
}

func (s *scanner) redirect(r *syntax.Redirect) {
	name, known := literal(r.Word)
	name = path.Clean(name)
	s.acts = true
	if !known || name == "." || !workflow.Inside(name) || pathset.Holds(workflow.ReservedFolder, name) {
		return
	}
	switch r.Op {
	case syntax.RdrOut, syntax.RdrClob, syntax.RdrAll:
		s.targets = append(s.targets, name)
		if !s.sure[r] || s.moved {
			s.doubtful = append(s.doubtful, name)
		}
	case syntax.AppOut, syntax.AppAll:
		s.appended = append(s.appended, name)
	}
}

// everywhere are variables that each site has a value of its own for.
var everywhere = []string{"PATH", "PWD", "TMPDIR", "HOSTNAME", "SHELL", "LANG", "_"}

// settle works out what can be told only once the whole line has been scanned.
func (s *scanner) settle() {
	s.setsState = !s.acts
	_, s.ownPath = s.values["PATH"]
	uses := map[string]int{}
	for _, word := range s.words {
		uses[word]++
	}
	for _, name := range s.appended {
		uses[name]--
	}
	for _, name := range s.targets {
		s.words = slices.DeleteFunc(s.words, func(word string) bool { return word == name })
		if slices.Contains(s.doubtful, name) || slices.Contains(s.outputs, name) {
			continue
		}
		if s.removes && uses[name] > 1 {
			s.doubtful = append(s.doubtful, name)
		} else {
			s.outputs = append(s.outputs, name)
		}
	}
	for _, name := range s.variables {
		_, assigned := s.values[name]
		if _, set := os.LookupEnv(name); set && !assigned && !slices.Contains(everywhere, name) {
			s.local = true
		}
	}
}

var builtins = strings.Fields(`: [ builtin command echo eval exec exit false getopts hash kill mapfile printf pwd read
	readarray shift test times true type wait`)

func isBuiltin(name string) bool { return slices.Contains(builtins, name) }

func (l *line) startsProgram(dir string) bool {
	if strings.Contains(l.program, "/") {
		_, err := os.Stat((&workflow.Workflow{Dir: dir}).DevicePath(l.program))
		return err == nil
	}
	_, err := exec.LookPath(l.program)
	return err == nil || isBuiltin(l.program)
}
