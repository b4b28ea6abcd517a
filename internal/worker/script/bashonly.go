package script

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// bashOnly returns the first piece of a script that sh would refuse or read in another way, or "".
func bashOnly(text string, file *syntax.File) string {
	piece := ""
	contains(file, func(node syntax.Node) bool {
		if !needsBash(node) {
			return false
		}
		piece = text[node.Pos().Offset():min(node.End().Offset(), uint(len(text)))]
		return true
	})
	piece, _, _ = strings.Cut(piece, "\n")
	return piece
}

var (
	bashBuiltins = strings.Fields(`jobs source shopt pushd popd dirs mapfile readarray disown builtin caller
		compgen enable`)
	bashVariable = regexp.MustCompile(`^(BASH.*|RANDOM|SRANDOM|PIPESTATUS|SECONDS|EPOCH.*|E?UID|GROUPS|HOSTNAME|` +
		`HOSTTYPE|MACHTYPE|OSTYPE|FUNCNAME|LINENO|REPLY|SHELLOPTS|SHLVL|_)$`)
	// bashArguments are the arguments that only bash's version of a builtin takes.
	bashArguments = []struct {
		builtin  string
		argument *regexp.Regexp
	}{
		{"[", regexp.MustCompile(`^(==|-v)$`)},
		{"test", regexp.MustCompile(`^(==|-v)$`)},
		{"read", regexp.MustCompile(`^-.*[^r]`)},
		{"printf", regexp.MustCompile(`^-v|%q|%\(|\\[xuUe]`)},
		{"echo", regexp.MustCompile(`\\[xuUe]`)},
		{"trap", regexp.MustCompile(`^(ERR|DEBUG|RETURN|SIG[A-Z]+)$`)},
		{"wait", regexp.MustCompile(`^-[nfp]`)},
		{"exec", regexp.MustCompile(`^-[acl]$`)},
		{"set", regexp.MustCompile(`^([-+][a-z]*[ET][a-z]*|errtrace|functrace)$`)},
	}
	descriptor = regexp.MustCompile(`^[0-9-]$`)
)

func needsBash(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TimeClause,
		*syntax.CoprocClause, *syntax.ProcSubst, *syntax.ExtGlob:
		return true
	case *syntax.CallExpr:
		return isBashCall(node)
	case *syntax.DeclClause:
		return !slices.Contains([]string{"export", "local", "readonly"}, node.Variant.Value) ||
			slices.ContainsFunc(node.Args, func(arg *syntax.Assign) bool { return arg.Name == nil })
	case *syntax.FuncDecl:
		return node.RsrvWord
	case *syntax.ForClause:
		return node.Select || node.Braces
	case *syntax.CaseItem:
		return node.Op != syntax.Break
	case *syntax.Assign:
		return node.Append || node.Array != nil || node.Index != nil
	case *syntax.BinaryCmd:
		return node.Op == syntax.PipeAll
	case *syntax.Redirect:
		return isBashRedirect(node)
	case *syntax.Word:
		return isBashWord(node)
	case *syntax.SglQuoted:
		return node.Dollar
	case *syntax.DblQuoted:
		return node.Dollar
	case *syntax.ParamExp:
		return isBashExpansion(node)
	case *syntax.ArithmExp:
		return node.Bracket
	case *syntax.UnaryArithm:
		return node.Op == syntax.Inc || node.Op == syntax.Dec
	case *syntax.BinaryArithm:
		return node.Op == syntax.Pow || node.Op == syntax.Comma
	}
	return false
}

func isBashCall(call *syntax.CallExpr) bool {
	if calls(call, bashBuiltins...) {
		return true
	}
	for _, rule := range bashArguments {
		if calls(call, rule.builtin) && contains(call, matches(rule.argument)) {
			return true
		}
	}
	return false
}

func isBashRedirect(r *syntax.Redirect) bool {
	if r.N != nil && !descriptor.MatchString(r.N.Value) {
		return true
	}
	switch r.Op {
	case syntax.RdrAll, syntax.AppAll, syntax.WordHdoc:
		return true
	case syntax.DplIn, syntax.DplOut:
		return !descriptor.MatchString(r.Word.Lit())
	}
	return strings.HasPrefix(r.Word.Lit(), "/dev/tcp/") || strings.HasPrefix(r.Word.Lit(), "/dev/udp/")
}

func isBashWord(word *syntax.Word) bool {
	split := &syntax.Word{Parts: slices.Clone(word.Parts)}
	syntax.SplitBraces(split)
	return slices.ContainsFunc(split.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.BraceExp:
			return true
		case *syntax.Lit:
			return strings.Contains(part.Value, "[^")
		}
		return false
	})
}

func isBashExpansion(p *syntax.ParamExp) bool {
	if p.Excl || p.Index != nil || p.Slice != nil || p.Repl != nil {
		return true
	}
	if p.Exp != nil && strings.ContainsAny(p.Exp.Op.String(), "^,@") {
		return true
	}
	return p.Param != nil && bashVariable.MatchString(p.Param.Value)
}
