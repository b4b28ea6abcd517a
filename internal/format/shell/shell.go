// Package shell fills the holes of a shell script so that a value is always text to the shell,
// whatever it holds and wherever the hole lies. A hole is where a placeholder stood.
//
// The scripts are hashed to decide whether a task is up to date. Any change in how a value is quoted
// would make users' finished tasks run again, which is why this package does not use syntax.Quote.
package shell

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Template is a script with holes. It is parsed once and filled many times.
type Template struct {
	texts, labels []string
	holes         []context
}

// Compile parses a script given as the texts around its holes, so there is one more text than
// labels. A label names its hole in messages, and stands for it in a comment.
func Compile(texts, labels []string) (*Template, error) {
	t := &Template{texts: texts, labels: labels}
	if len(labels) == 0 {
		return t, nil
	}
	var err error
	t.holes, err = scan(texts, labels)
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Value is what fills one hole.
type Value struct {
	// Words are separate words where the shell takes several, and joined by spaces elsewhere.
	Words []string
	// Variable, if set, names a variable to expand in place of Words.
	Variable string
	// WholeVariable stands in for Variable within $((…)), which takes no fractions.
	WholeVariable string
}

// Fill returns the script with one value in each hole. It refuses a value that cannot be text there.
func (t *Template) Fill(values []Value) (string, error) {
	var s filling
	var lines []documentLine
	for i := range t.holes {
		c := &t.holes[i]
		s.body.WriteString(t.texts[i])
		if c.quoting == comment {
			s.body.WriteString(t.labels[i])
			continue
		}
		if c.quoting == literalDocument {
			lines = append(lines, documentLine{hole: i, offset: s.body.Len()})
		}
		if err := s.value(c, values[i]); err != nil {
			return "", fmt.Errorf("%s %w", t.labels[i], err)
		}
	}
	s.body.WriteString(t.texts[len(t.holes)])
	body := s.body.String()
	for _, l := range lines {
		line, _, _ := strings.Cut(body[strings.LastIndexByte(body[:l.offset], '\n')+1:], "\n")
		if slices.Contains(t.holes[l.hole].delimiters, strings.TrimLeft(line, "\t")) {
			return "", fmt.Errorf("%s makes the line %q, which would end its here-document; "+
				"choose another delimiter", t.labels[l.hole], line)
		}
	}
	return s.assignments.String() + body, nil
}

// A documentLine is where a value went into a here-document that expands nothing.
type documentLine struct{ hole, offset int }

// A filling is a script that is being filled in.
type filling struct {
	// assignments set the variables that body uses. They share its first line, to keep line numbers.
	assignments, body strings.Builder
	variables         int
}

func (s *filling) value(c *context, v Value) error {
	switch {
	case v.WholeVariable != "" && c.quoting == arithmetic:
		return s.expand(c, v.WholeVariable)
	case v.Variable != "":
		return s.expand(c, v.Variable)
	case c.redirected && len(v.Words) != 1:
		return fmt.Errorf("holds %d files, and a redirection takes one; name the entry that you mean", len(v.Words))
	case c.quoting != bare || c.joined:
		return s.text(c, strings.Join(v.Words, " "))
	}
	for i, word := range v.Words {
		if i > 0 {
			s.body.WriteByte(' ')
		}
		if err := s.text(c, word); err != nil {
			return err
		}
	}
	return nil
}

var (
	integer         = regexp.MustCompile(`^-?[0-9]+$`)
	escapeForDouble = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
)

func (s *filling) text(c *context, text string) error {
	switch {
	case strings.IndexByte(text, 0) >= 0:
		return errors.New("holds a NUL character, which no command can take")
	case c.quoting == arithmetic:
		if !integer.MatchString(text) {
			return fmt.Errorf("is %q, and arithmetic takes only whole numbers; use it outside the arithmetic", text)
		}
		// Leading zeros would make it octal.
		s.body.WriteString(withoutLeadingZeros(text))
	case c.quoting == braceRange:
		if !integer.MatchString(text) {
			return fmt.Errorf("is %q, and a range such as {1..9} takes only whole numbers; "+
				"put the range in quotes if it is text", text)
		}
		s.body.WriteString(text)
	case c.plainOnly && !plain(text):
		return fmt.Errorf("is %q, which shells would read in different ways here; "+
			"assign it to a variable first, and use that", text)
	case c.quoting == literalDocument:
		if strings.Contains(text, "\n") || strings.HasPrefix(text, "\t") {
			return fmt.Errorf("is %q, and a here-document with a quoted delimiter "+
				"cannot take a line break or a leading tab; unquote the delimiter", text)
		}
		s.body.WriteString(text)
	case plain(text) && !c.guarded && !c.couldEndDocument(text):
		s.body.WriteString(text)
	case c.indirect || c.guarded && c.quoting == doubleQuoted:
		s.variables++
		name := "tierwise_" + strconv.Itoa(s.variables)
		s.assignments.WriteString(name + "=" + quote(text) + "; ")
		return s.expand(c, name)
	case c.quoting == singleQuoted:
		s.body.WriteString(escapeForSingle(text))
	case c.quoting == doubleQuoted:
		s.body.WriteString(escapeForDouble.Replace(text))
	default:
		s.body.WriteString(quote(text))
	}
	return nil
}

func withoutLeadingZeros(integer string) string {
	digits := strings.TrimPrefix(integer, "-")
	sign := strings.TrimSuffix(integer, digits)
	last := len(digits) - 1
	return sign + strings.TrimLeft(digits[:last], "0") + digits[last:]
}

// expand writes a use of a variable that is neither split nor globbed.
func (s *filling) expand(c *context, name string) error {
	use := "${" + name + "}"
	switch c.quoting {
	case literalDocument:
		return errors.New("is known only when the task starts, " +
			"and a here-document with a quoted delimiter expands nothing; unquote the delimiter")
	case braceRange:
		return errors.New("is known only when the task starts, and a range such as {1..9} takes no variable; use seq")
	case bare:
		use = `"` + use + `"`
	case singleQuoted:
		use = `'"` + use + `"'`
	}
	s.body.WriteString(use)
	return nil
}

func (c *context) couldEndDocument(text string) bool {
	return slices.ContainsFunc(c.delimiters, func(delimiter string) bool { return strings.Contains(delimiter, text) })
}

// plain reports whether text is not empty and means nothing to a shell.
func plain(text string) bool {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case strings.IndexByte("_-./:@%+", c) < 0:
			return false
		}
	}
	return text != ""
}

func escapeForSingle(text string) string { return strings.ReplaceAll(text, "'", `'\''`) }

// Quote makes a text one word for sh.
func Quote(text string) string {
	if plain(text) {
		return text
	}
	return quote(text)
}

func quote(text string) string { return "'" + escapeForSingle(text) + "'" }
