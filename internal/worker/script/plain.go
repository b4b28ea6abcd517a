package script

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtins are the commands that some version of bash carries out itself.
var builtins = strings.Fields(`. : [ alias bg bind break builtin caller cd command compgen complete compopt continue
	declare dirs disown echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local
	logout mapfile popd printf pushd pwd read readarray readonly return set shift shopt source suspend test times
	trap true type typeset ulimit umask unalias unset wait`)

// Plain returns the words of a script that only starts one program with literal arguments, or nil. Bash would
// replace itself with that program, so the program can be started without bash.
//
// A redirection or a second line rules that out: bash then stays, and reports how the program ended.
func (s *Script) Plain() []string {
	if len(s.file.Stmts) != 1 || strings.ContainsAny(strings.Trim(s.text, " \t\n"), "\n\r\x00") {
		return nil
	}
	only := s.file.Stmts[0]
	call, isCall := only.Cmd.(*syntax.CallExpr)
	if !isCall || only.Negated || only.Background || len(only.Redirs) > 0 || len(call.Assigns) > 0 {
		return nil
	}
	texts := make([]string, len(call.Args))
	for i, word := range call.Args {
		for _, part := range word.Parts {
			text, isLiteral := literal(part)
			if !isLiteral {
				return nil
			}
			texts[i] += text
		}
	}
	// A name that starts with % is that of a job.
	if texts[0] == "" || texts[0][0] == '%' || slices.Contains(builtins, texts[0]) {
		return nil
	}
	return texts
}

// literal returns the text of a part of a word, and whether bash is sure to take it as it stands.
func literal(part syntax.WordPart) (text string, ok bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `\$*?[{~`)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			piece, isText := inner.(*syntax.Lit)
			if !isText {
				return "", false
			}
			text += piece.Value
		}
		return text, !part.Dollar && !strings.ContainsAny(text, `\$`)
	}
	return "", false
}
