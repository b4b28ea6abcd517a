package commands

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// mostSettings bounds how many ways of setting its variables are tried for one word.
const mostSettings = 1000

// expansions are the words that one may expand to, given the values that variables may have. They are
// nil if another variable, a command or a home folder goes into it.
func expansions(word *syntax.Word, values map[string][]string) (words []string) {
	if word == nil || atHome(word) {
		return nil
	}
	settings := [][]string{nil}
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.ParamExp:
			settings = extend(settings, n, values)
		default:
			settings = nil
		}
		return settings != nil
	})
	for _, setting := range settings {
		// With no way to read folders, wildcards stay as they are. Braces that give too many words are an error.
		config := &expand.Config{Env: expand.ListEnviron(setting...)}
		more, _ := expand.Fields(config, &syntax.Word{Parts: slices.Clone(word.Parts)})
		words = append(words, more...)
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" || strings.ContainsRune(word, 0) })
}

var trims = []syntax.ParExpOperator{
	syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix,
}

// isPlain reports whether an expansion gives a variable's value, at most with its start or end trimmed.
func isPlain(use *syntax.ParamExp) bool {
	if use.Param == nil || use.Excl || use.Length || use.Index != nil || use.Slice != nil || use.Repl != nil {
		return false
	}
	return use.Exp == nil || slices.Contains(trims, use.Exp.Op)
}

// extend gives each setting each value of a variable.
func extend(settings [][]string, use *syntax.ParamExp, values map[string][]string) (longer [][]string) {
	if !isPlain(use) {
		return nil
	}
	name := use.Param.Value
	setsIt := func(pair string) bool { return strings.HasPrefix(pair, name+"=") }
	if len(settings) > 0 && slices.ContainsFunc(settings[0], setsIt) {
		return settings
	}
	if len(settings)*len(values[name]) > mostSettings {
		return nil
	}
	for _, setting := range settings {
		for _, value := range values[name] {
			longer = append(longer, append(slices.Clip(setting), name+"="+value))
		}
	}
	return longer
}

func atHome(word *syntax.Word) bool {
	if len(word.Parts) == 0 {
		return false
	}
	first, bare := word.Parts[0].(*syntax.Lit)
	return bare && strings.HasPrefix(first.Value, "~")
}

func literal(word *syntax.Word) (text string, known bool) {
	if words := expansions(word, nil); len(words) == 1 {
		return words[0], true
	}
	return "", false
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[") }

func (s *scanner) word(word *syntax.Word) {
	s.local = s.local || atHome(word)
	wild := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, bare := part.(*syntax.Lit)
		return bare && hasWildcard(lit.Value)
	})
	texts := expansions(word, s.values)
	// A loop's variable may stand for a pattern.
	varies := slices.ContainsFunc(texts, hasWildcard) && expansions(word, nil) == nil
	for _, text := range texts {
		s.words = append(s.words, path.Clean(text))
		if wild || varies && hasWildcard(text) {
			s.patterns = append(s.patterns, text)
		}
		if _, value, joined := strings.Cut(text, "="); joined && value != "" { // as in --input=a.txt
			s.words = append(s.words, path.Clean(value))
		}
	}
}
