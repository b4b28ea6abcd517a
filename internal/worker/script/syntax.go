package script

import (
	"path"
	"regexp"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// words are a simple command's name and arguments, with "" for each that is not plain text.
func words(command syntax.Node) []string {
	call, ok := command.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	texts := make([]string, len(call.Args))
	for i, arg := range call.Args {
		texts[i] = arg.Lit()
	}
	return texts
}

// calls reports whether a node is a simple command with one of these names.
func calls(command syntax.Node, names ...string) bool {
	call, ok := command.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return false
	}
	_, name := path.Split(call.Args[0].Lit())
	return slices.Contains(names, name)
}

// holds reports whether a node, or any within it, passes a test.
func holds(root syntax.Node, test func(syntax.Node) bool) bool {
	found := false
	syntax.Walk(root, func(node syntax.Node) bool {
		found = found || node != nil && test(node)
		return !found
	})
	return found
}

func holdsCall(root syntax.Node, names ...string) bool {
	return holds(root, func(node syntax.Node) bool { return calls(node, names...) })
}

func hasOption(command syntax.Command, option *regexp.Regexp) bool {
	return slices.ContainsFunc(words(command), option.MatchString)
}

var (
	quietOption = regexp.MustCompile(`^(-[A-Za-z]*q|--quiet|--silent)`)
	firstOption = regexp.MustCompile(`^(-[A-Za-z]*[ml]|--max-count)`)
)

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

// stopsReading reports whether a statement is one of those that often end before their input does.
func stopsReading(s *syntax.Stmt) bool {
	if calls(s.Cmd, "grep") {
		return hasOption(s.Cmd, quietOption) || hasOption(s.Cmd, firstOption)
	}
	return calls(s.Cmd, "sed", "awk", "read") || holdsCall(s, "head")
}

// start is where a statement begins, after any "!".
func start(s *syntax.Stmt) uint {
	if binary, ok := s.Cmd.(*syntax.BinaryCmd); ok {
		return start(binary.X)
	}
	switch {
	case s.Cmd == nil:
		return s.Redirs[0].Pos().Offset()
	case len(s.Redirs) == 0:
		return s.Cmd.Pos().Offset()
	}
	return min(s.Cmd.Pos().Offset(), s.Redirs[0].Pos().Offset())
}

// end is where a statement ends, before any ";" or "&", and before the body of a here-document.
func end(s *syntax.Stmt) uint {
	if binary, ok := s.Cmd.(*syntax.BinaryCmd); ok {
		return end(binary.Y)
	}
	var last uint
	if s.Cmd != nil {
		last = s.Cmd.End().Offset()
	}
	for _, redirect := range s.Redirs {
		last = max(last, redirect.Word.End().Offset())
	}
	return last
}

func isPipe(binary *syntax.BinaryCmd) bool {
	return binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll
}

// pipeParts lists the commands of a pipe from left to right, and where each "|" stands.
func pipeParts(s *syntax.Stmt) (parts []*syntax.Stmt, bars []uint) {
	binary, ok := s.Cmd.(*syntax.BinaryCmd)
	if !ok || !isPipe(binary) {
		return []*syntax.Stmt{s}, nil
	}
	parts, bars = pipeParts(binary.X)
	rightParts, rightBars := pipeParts(binary.Y)
	bars = append(bars, binary.OpPos.Offset())
	return append(parts, rightParts...), append(bars, rightBars...)
}

// shellCommands may stand for any code. "" is a name that is worked out.
var shellCommands = []string{"", ".", "source", "eval"}

// ownFunctions names the commands that the shell may carry out itself, step by step.
func ownFunctions(file *syntax.File) []string {
	names := slices.Clone(shellCommands)
	syntax.Walk(file, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			names = append(names, function.Name.Value)
		}
		return true
	})
	return names
}

// matches is a test for a piece of text, quoted or not, that fits a pattern.
func matches(pattern *regexp.Regexp) func(syntax.Node) bool {
	return func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			return pattern.MatchString(node.Value)
		case *syntax.SglQuoted:
			return pattern.MatchString(node.Value)
		}
		return false
	}
}
