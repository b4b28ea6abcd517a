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

// hasIdleStatus reports whether a statement can have status 1 when all is well: ((i++)) from 0, or a
// read of everything up to the end.
func hasIdleStatus(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.ArithmCmd:
		return counts(command.X)
	case *syntax.LetClause:
		return slices.ContainsFunc(command.Exprs, counts)
	}
	return calls(s.Cmd, "read") && hasOption(s.Cmd, delimiterOption) && len(s.Redirs) > 0
}

// counts reports whether arithmetic changes a variable.
func counts(expression syntax.ArithmExpr) bool {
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

// aborters names the functions that end the script with a failure, such as "die".
func aborters(file *syntax.File) (names []string) {
	for _, s := range file.Stmts {
		function, isFunction := s.Cmd.(*syntax.FuncDecl)
		if isFunction && function.Name != nil && aborts(function.Body, names) {
			names = append(names, function.Name.Value)
		}
	}
	return names
}

var shellChangers = []string{
	"cd", "pushd", "popd", "set", "shopt", "trap", "exec", "umask", "ulimit", "shift", "unset", "export", "local",
	"read", "mapfile", "readarray", "getopts", "wait", "exit", "return", "break", "continue", "module", "conda",
}

// changesShell reports whether a statement might mean something else in a subshell.
func changesShell(s *syntax.Stmt, functions []string) bool {
	if _, isSubshell := s.Cmd.(*syntax.Subshell); isSubshell {
		return false
	}
	return holds(s, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign, *syntax.DeclClause, *syntax.FuncDecl, *syntax.ArithmCmd, *syntax.LetClause:
			return true
		case *syntax.Stmt:
			return node.Background
		}
		return calls(node, shellChangers...) || calls(node, functions...)
	})
}

var functionOption, exportAllOption = regexp.MustCompile(`^-[a-z]*f`), regexp.MustCompile(`^(-[a-z]*a|allexport)`)

// exportsFunctions reports whether a script may hand one of its functions to another bash.
func exportsFunctions(file *syntax.File) bool {
	declares := holds(file, func(node syntax.Node) bool {
		_, isFunction := node.(*syntax.FuncDecl)
		return isFunction
	})
	return declares && holds(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			return holds(node, matches(functionOption))
		case *syntax.CallExpr:
			return calls(node, "env_parallel") || calls(node, "set") && hasOption(node, exportAllOption)
		}
		return false
	})
}
