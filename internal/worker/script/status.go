package script

import (
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

func isAnd(s *syntax.Stmt) bool {
	binary, isBinary := s.Cmd.(*syntax.BinaryCmd)
	return isBinary && binary.Op == syntax.AndStmt
}

// isGroup reports whether a statement holds others, apart from a pipe or a list with && or ||.
func isGroup(s *syntax.Stmt) bool {
	switch s.Cmd.(type) {
	case *syntax.Block, *syntax.Subshell, *syntax.ForClause, *syntax.WhileClause, *syntax.IfClause, *syntax.CaseClause:
		return true
	}
	return false
}

var delimiterOption = regexp.MustCompile(`^-[a-z]*d`)

// hasHarmlessStatus reports whether a statement can have status 1 when all is well: ((i++)) from 0, or a
// read of everything up to the end.
func hasHarmlessStatus(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.ArithmCmd:
		return changesVariable(command.X)
	case *syntax.LetClause:
		return slices.ContainsFunc(command.Exprs, changesVariable)
	}
	return calls(s.Cmd, "read") && hasOption(s.Cmd, delimiterOption) && len(s.Redirs) > 0
}

// changesVariable reports whether arithmetic changes a variable.
func changesVariable(expression syntax.ArithmExpr) bool {
	switch expression := expression.(type) {
	case *syntax.UnaryArithm:
		return expression.Op == syntax.Inc || expression.Op == syntax.Dec
	case *syntax.BinaryArithm:
		assignments := []syntax.BinAritOperator{syntax.Assgn, syntax.AddAssgn, syntax.SubAssgn, syntax.MulAssgn}
		return slices.Contains(assignments, expression.Op)
	}
	return false
}

// aborts reports whether a statement ends the script with a failure, perhaps through one of the functions.
func aborts(s *syntax.Stmt, functions []string) bool {
	block, isBlock := s.Cmd.(*syntax.Block)
	if isBlock && len(block.Stmts) > 0 {
		s = block.Stmts[len(block.Stmts)-1]
	}
	if !calls(s.Cmd, "exit") {
		return calls(s.Cmd, functions...)
	}
	arguments := words(s.Cmd)[1:]
	if len(arguments) == 0 {
		return !isBlock // it passes on the status before it
	}
	return arguments[0] != "0"
}

// abortingFunctions names the functions that end the script with a failure, such as "die".
func abortingFunctions(file *syntax.File) (names []string) {
	for _, s := range file.Stmts {
		function, isFunction := s.Cmd.(*syntax.FuncDecl)
		if isFunction && function.Name != nil && aborts(function.Body, names) {
			names = append(names, function.Name.Value)
		}
	}
	return names
}

var shellStateCommands = []string{
	"cd", "pushd", "popd", "set", "shopt", "trap", "exec", "umask", "ulimit", "shift", "unset", "export", "local",
	"read", "mapfile", "readarray", "getopts", "wait", "exit", "return", "break", "continue", "module", "conda",
}

// changesShell reports whether a statement might mean something else in a subshell.
func changesShell(s *syntax.Stmt, functions []string) bool {
	if _, isSubshell := s.Cmd.(*syntax.Subshell); isSubshell {
		return false
	}
	return contains(s, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign, *syntax.DeclClause, *syntax.FuncDecl, *syntax.ArithmCmd, *syntax.LetClause:
			return true
		case *syntax.Stmt:
			return node.Background
		}
		return calls(node, shellStateCommands...) || calls(node, functions...)
	})
}

var (
	functionOption  = regexp.MustCompile(`^-[a-z]*f`)
	exportAllOption = regexp.MustCompile(`^(-[a-z]*a|allexport)`)
)

// exportsFunctions reports whether a script may hand one of its functions to another bash.
func exportsFunctions(file *syntax.File) bool {
	declares := contains(file, func(node syntax.Node) bool {
		_, isFunction := node.(*syntax.FuncDecl)
		return isFunction
	})
	return declares && contains(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			return contains(node, matches(functionOption))
		case *syntax.CallExpr:
			return calls(node, "env_parallel") || calls(node, "set") && hasOption(node, exportAllOption)
		}
		return false
	})
}

// isTest reports whether a statement's status is the answer to a question, and not a failure.
func isTest(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	case *syntax.BinaryCmd:
		return s.Negated || isTest(command.Y)
	}
	switch {
	case s.Negated, calls(s.Cmd, "[", "test", "cmp", "which", "type", "hash"):
		return true
	case calls(s.Cmd, "grep", "zgrep", "diff"):
		return hasOption(s.Cmd, quietOption)
	}
	return calls(s.Cmd, "command") && slices.Contains(words(s.Cmd), "-v")
}

var (
	quietOption = regexp.MustCompile(`^(-[A-Za-z]*q|--quiet|--silent)`)
	firstOption = regexp.MustCompile(`^(-[A-Za-z]*[ml]|--max-count)`)
)
