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

// contains reports whether a node, or any within it, passes a test.
func contains(root syntax.Node, test func(syntax.Node) bool) bool {
	found := false
	syntax.Walk(root, func(node syntax.Node) bool {
		found = found || node != nil && test(node)
		return !found
	})
	return found
}

func containsCall(root syntax.Node, names ...string) bool {
	return contains(root, func(node syntax.Node) bool { return calls(node, names...) })
}

func hasOption(command syntax.Command, option *regexp.Regexp) bool {
	return slices.ContainsFunc(words(command), option.MatchString)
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
