package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// bashNode visits a node that only bash has, and reports whether it was one. In several of these
// bash evaluates a word as arithmetic, which would run a command that even a quoted value holds.
func (s *scanner) bashNode(node syntax.Node, c context) bool {
	switch node := node.(type) {
	case *syntax.ArithmCmd:
		s.arithmetic(node.X, c)
	case *syntax.LetClause:
		for _, expression := range node.Exprs {
			s.arithmetic(expression, c)
		}
	case *syntax.CStyleLoop:
		s.arithmetic(node.Init, c)
		s.arithmetic(node.Cond, c)
		s.arithmetic(node.Post, c)
	case *syntax.TestClause:
		s.test(node.X, c)
	case *syntax.DeclClause:
		s.declaration(node, c)
	case *syntax.Assign:
		s.assignment(node, c)
	default:
		return false
	}
	return true
}

func (s *scanner) arithmetic(expression syntax.ArithmExpr, c context) {
	if expression != nil {
		c.quoting = arithmetic
		s.walk(expression, c)
	}
}

// index takes a number or a key, since nothing here tells which kind of array it is.
func (s *scanner) index(expression syntax.ArithmExpr, c context) {
	if expression != nil {
		c.quoting = bare
		c.plainOnly = true
		c.guarded = false
		s.walk(expression, c)
	}
}

func (s *scanner) assignment(assign *syntax.Assign, c context) {
	s.index(assign.Index, c)
	if assign.Array != nil {
		for _, element := range assign.Array.Elems {
			s.index(element.Index, c)
			c.joined = element.Index != nil
			s.word(element.Value, c)
		}
	}
	c.joined = true
	s.word(assign.Value, c)
}

func (s *scanner) declaration(clause *syntax.DeclClause, c context) {
	evaluates := slices.ContainsFunc(clause.Args, func(arg *syntax.Assign) bool {
		isOption := arg.Name == nil && strings.HasPrefix(arg.Value.Lit(), "-")
		return isOption && strings.ContainsAny(arg.Value.Lit(), "inaA")
	})
	for _, arg := range clause.Args {
		here := c
		isName := arg.Name == nil && clause.Variant.Value != "export"
		here.plainOnly = c.plainOnly || isName || evaluates && arg.Array == nil
		s.assignment(arg, here)
	}
}

var numericTests = []syntax.BinTestOperator{
	syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr,
}

func (s *scanner) test(expression syntax.TestExpr, c context) {
	switch e := expression.(type) {
	case *syntax.ParenTest:
		s.test(e.X, c)
	case *syntax.UnaryTest:
		c.plainOnly = c.plainOnly || e.Op == syntax.TsVarSet || e.Op == syntax.TsRefVar
		s.test(e.X, c)
	case *syntax.BinaryTest:
		if slices.Contains(numericTests, e.Op) {
			c.quoting = arithmetic
		}
		s.test(e.X, c)
		s.test(e.Y, c)
	case *syntax.Word:
		// Unquoted, a value could be an operator, or part of a pattern.
		c.joined, c.guarded = true, true
		s.word(e, c)
	}
}

func (s *scanner) bashParameter(p *syntax.ParamExp, c context) {
	s.index(p.Index, c)
	if p.Slice != nil {
		s.arithmetic(p.Slice.Offset, c)
		s.arithmetic(p.Slice.Length, c)
	}
	if p.Repl != nil {
		c.quoting = bare
		c.indirect = true
		c.joined = true
		c.guarded = true
		s.word(p.Repl.Orig, c)
		s.word(p.Repl.With, c)
	}
}
