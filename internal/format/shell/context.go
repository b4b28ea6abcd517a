package shell

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tierwise/tierwise/internal/base/bash"
)

// A hole is parsed as its number between two private-use characters. No shell takes those for
// syntax, or for part of a variable's name.
const (
	markStart = "\ue000"
	markEnd   = "\ue001"
)

var (
	mark             = regexp.MustCompile(markStart + `([0-9]+)` + markEnd)
	rangeStart       = regexp.MustCompile(`\{(-?[0-9]*\.\.)*$`)
	endsWithVariable = regexp.MustCompile(`\$[A-Za-z_][A-Za-z0-9_]*$`)
)

// longestTemplate bounds the memory that a command's syntax tree takes.
const longestTemplate = 4 << 20

func markFor(hole int) string { return markStart + strconv.Itoa(hole) + markEnd }

// quoting is how the shell reads the text at a hole.
type quoting uint8

const (
	unknown quoting = iota
	bare
	singleQuoted
	doubleQuoted
	hereDocument
	// literalDocument is a here-document with a quoted delimiter, in which nothing is expanded.
	literalDocument
	arithmetic
	// braceRange is a bound of a range such as {1..9}, which quotes would turn into text.
	braceRange
	comment
)

// A context is what surrounds a hole.
type context struct {
	quoting quoting
	// indirect is set where text is scanned twice or by rules that differ between shells: within
	// backquotes, ${…} and here-documents. There a value is passed in a variable.
	indirect bool
	// plainOnly is set where shells disagree even on where the quotes are.
	plainOnly bool
	// guarded is set where even plain characters could join what is around them to become syntax.
	guarded bool
	// joined is set where the shell takes one word, as in an assignment.
	joined bool
	// redirected is set in the target of a redirection.
	redirected bool
	backquoted bool
	// delimiters end the here-documents that the hole lies in.
	delimiters []string
}

// A scanner learns the context of every hole from the syntax tree.
type scanner struct {
	source string
	holes  []context
}

func scan(texts, labels []string) ([]context, error) {
	var source strings.Builder
	for i, text := range texts {
		if strings.Contains(text, markStart) {
			return nil, errors.New("the command holds the private-use character U+E000; remove it")
		}
		source.WriteString(text)
		if i < len(labels) {
			source.WriteString(markFor(i))
		}
	}
	s := scanner{source: source.String(), holes: make([]context, len(labels))}
	if len(s.source) > longestTemplate {
		return nil, errors.New("the command is longer than 4 MiB, which is the limit; " +
			"move it to a script listed under tools")
	}
	file, err := bash.Parse(s.source)
	if err != nil {
		cause := err.Error()
		for i, label := range labels {
			cause = strings.ReplaceAll(cause, markFor(i), label)
		}
		return nil, fmt.Errorf("bash cannot read this command (%s); "+
			"correct it, or move it to a script listed under tools", cause)
	}
	s.walk(file, context{quoting: bare})
	for i := range s.holes {
		if err := s.holes[i].fit(texts[i], texts[i+1]); err != nil {
			return nil, fmt.Errorf("%s %w", labels[i], err)
		}
	}
	return s.holes, nil
}

// fit takes account of the text on either side of a hole.
func (c *context) fit(before, after string) error {
	slashes := len(before) - len(strings.TrimRight(before, `\`))
	literal := c.quoting == singleQuoted || c.quoting == literalDocument
	// Backquotes take away a level of backslashes, so within them any number could escape.
	escaped := slashes%2 == 1 && !literal || slashes > 0 && c.backquoted
	switch {
	case c.quoting == comment:
		return nil
	case c.quoting == unknown:
		return errors.New("stands where the shell takes no value, " +
			"such as a name, a here-document's delimiter or $'…'; move it")
	case escaped:
		return errors.New("follows a backslash, which would escape its first character; " +
			"remove the backslash, or double the braces to keep them")
	}
	if c.quoting == bare && inRange(before, after) {
		c.quoting = braceRange
	}
	if !literal && endsWithVariable.MatchString(before) {
		c.guarded = true
	}
	// A number before < or > would name a file descriptor.
	if c.quoting == bare && (strings.HasPrefix(after, "<") || strings.HasPrefix(after, ">")) {
		c.guarded = true
	}
	return nil
}

func inRange(before, after string) bool {
	opens := rangeStart.MatchString(before) || before == ".."
	return opens && (strings.HasPrefix(after, "..") || strings.HasSuffix(before, "..") && strings.HasPrefix(after, "}"))
}

func (s *scanner) note(text string, c context) {
	for _, match := range mark.FindAllStringSubmatch(text, -1) {
		if i, err := strconv.Atoi(match[1]); err == nil && i < len(s.holes) {
			s.holes[i] = c
		}
	}
}

// walk visits commands. A hole that no word claims stays unknown.
func (s *scanner) walk(root syntax.Node, c context) {
	one := c
	one.joined = true
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Comment:
			s.note(node.Text, context{quoting: comment})
		case *syntax.Word:
			s.word(node, one)
			return false
		case *syntax.CaseItem:
			// Unquoted, a pattern could turn out to be esac.
			pattern := one
			pattern.guarded = true
			for _, word := range node.Patterns {
				s.word(word, pattern)
			}
			s.commands(node.Stmts, slices.Concat(node.Comments, node.Last), c)
			return false
		case *syntax.WordIter:
			for _, item := range node.Items {
				s.word(item, c)
			}
			return false
		case *syntax.CallExpr:
			s.call(node, c)
			return false
		case *syntax.Redirect:
			s.redirect(node, c)
			return false
		}
		visited := s.bashNode(node, c)
		return !visited
	})
}

func (s *scanner) call(call *syntax.CallExpr, c context) {
	for _, assign := range call.Assigns {
		s.walk(assign, c)
	}
	for i, arg := range call.Args {
		here := c
		// Unquoted, the first word could turn out to be a keyword or an assignment.
		here.guarded = i == 0 && !strings.Contains(arg.Lit(), "/")
		s.word(arg, here)
	}
}

func (s *scanner) redirect(r *syntax.Redirect, c context) {
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		c.joined = r.Op == syntax.WordHdoc
		c.redirected = !c.joined
		s.word(r.Word, c)
		return
	}
	if r.Hdoc == nil {
		return
	}
	var printed strings.Builder
	if err := syntax.NewPrinter().Print(&printed, r.Word); err != nil {
		return
	}
	delimiter := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(printed.String())
	c.delimiters = append(slices.Clip(c.delimiters), delimiter)
	if delimiter == printed.String() {
		c.quoting = hereDocument
		c.indirect = true
	} else {
		c.quoting = literalDocument
		c.plainOnly = c.indirect
	}
	s.word(r.Hdoc, c)
}

func (s *scanner) word(word *syntax.Word, c context) {
	if word == nil {
		return
	}
	for _, part := range word.Parts {
		// These would make a home folder, a character class or a brace expansion of plain characters.
		if lit, ok := part.(*syntax.Lit); ok && c.quoting == bare && strings.ContainsAny(lit.Value, "~[{") {
			c.guarded = true
		}
	}
	s.parts(word.Parts, c)
}

func (s *scanner) parts(parts []syntax.WordPart, c context) {
	afterDollar := false
	for _, part := range parts {
		inner := c
		switch part := part.(type) {
		case *syntax.Lit:
			s.note(part.Value, c)
			afterDollar = strings.HasSuffix(part.Value, "$") && !strings.HasSuffix(part.Value, `\$`)
			continue
		case *syntax.SglQuoted:
			if c.quoting != arithmetic {
				inner.quoting = singleQuoted
				inner.guarded = false
			}
			// Some shells read $'…' with escapes and some do not.
			if !afterDollar && !part.Dollar {
				s.note(part.Value, inner)
			}
		case *syntax.DblQuoted:
			if c.quoting != arithmetic {
				inner.quoting = doubleQuoted
				inner.guarded = false
			}
			s.parts(part.Parts, inner)
		case *syntax.ParamExp:
			s.parameter(part, c)
		case *syntax.CmdSubst:
			s.substitution(part, c)
		case *syntax.ProcSubst:
			s.substitution(&syntax.CmdSubst{Stmts: part.Stmts, Last: part.Last}, c)
		case *syntax.ArithmExp:
			s.arithmetic(part.X, c)
		}
		afterDollar = false
	}
}

func (s *scanner) parameter(p *syntax.ParamExp, c context) {
	s.bashParameter(p, c)
	if p.Exp == nil {
		return
	}
	// Within a here-document dash takes even a quoted pattern for a pattern.
	c.plainOnly = c.plainOnly || c.quoting == hereDocument
	if c.quoting != arithmetic {
		c.quoting = bare
	}
	c.indirect = true
	c.joined = true
	c.guarded = false
	s.word(p.Exp.Word, c)
}

func (s *scanner) substitution(sub *syntax.CmdSubst, outer context) {
	c := context{
		quoting: bare, delimiters: outer.delimiters,
		indirect:   outer.indirect || sub.Backquotes,
		backquoted: outer.backquoted || sub.Backquotes,
		plainOnly:  outer.plainOnly || sub.Backquotes && strings.Contains(s.source, `\"`),
	}
	s.commands(sub.Stmts, sub.Last, c)
}

func (s *scanner) commands(stmts []*syntax.Stmt, remarks []syntax.Comment, c context) {
	for _, stmt := range stmts {
		s.walk(stmt, c)
	}
	for _, remark := range remarks {
		s.note(remark.Text, context{quoting: comment})
	}
}
