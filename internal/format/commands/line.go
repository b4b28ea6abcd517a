package commands

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

// line is what can be told of a command without running it.
type line struct {
	text   string
	number int
	// program is the first that it runs, or "".
	program string
	// words are those that may name files, and patterns those with wildcards.
	words, patterns []string
	// outputs are the files that it is sure to leave, and appendsTo is one that it adds to.
	outputs   []string
	appendsTo string
	// local means that it needs this machine; setsState that it only changes its shell.
	local, setsState bool
}

type parser struct{ *syntax.Parser }

func newParser() parser { return parser{syntax.NewParser(syntax.Variant(syntax.LangBash))} }

func (p parser) parse(text string) (*line, error) {
	if strings.HasSuffix(text, `\`) && (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 {
		return nil, errors.New("it ends in a backslash")
	}
	// The parser recurses, and these are what it recurses on.
	if openings := strings.Count(text, "(") + strings.Count(text, "{") + strings.Count(text, ";") + strings.Count(text, "!"); openings > 100*limit.Depth {
		return nil, errors.New("it is too intricate; put it in a script")
	}
	file, err := p.Parse(strings.NewReader(text), "")
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		err = errors.New(fault.Text)
	}
	if err != nil {
		return nil, err
	}
	s := scanner{line: &line{text: text}, assigned: map[string]bool{}}
	syntax.Walk(file, s.visit)
	s.settle()
	return s.line, nil
}

type scanner struct {
	*line
	assigned map[string]bool
	// variables are those that it reads, and targets the files that it redirects to.
	variables, targets, appended []string
	// unsure means that it branches or changes folder, so a target may not be where it seems.
	unsure, acts bool
}

func (s *scanner) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		s.call(n)
	case *syntax.Word:
		s.word(n)
	case *syntax.Assign:
		if n.Name != nil {
			s.assigned[n.Name.Value] = true
		}
	case *syntax.WordIter:
		s.assigned[n.Name.Value] = true
	case *syntax.ParamExp:
		if n.Param != nil {
			s.variables = append(s.variables, n.Param.Value)
		}
	case *syntax.Redirect:
		s.redirect(n)
	case *syntax.BinaryCmd:
		s.unsure = s.unsure || n.Op == syntax.OrStmt
	case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause, *syntax.FuncDecl:
		s.unsure = true
	case *syntax.TestClause, *syntax.ArithmCmd:
		s.acts = true
	}
	return true
}

func (s *scanner) call(call *syntax.CallExpr) {
	if len(call.Args) == 0 {
		return
	}
	name, _ := literal(call.Args[0])
	if s.unsure = s.unsure || name == "cd" || name == "pushd"; slices.Contains([]string{"cd", "set", "source", ".", "alias", "umask", "module"}, name) {
		return
	}
	if !s.acts {
		s.program = name
	}
	s.acts = true
}

// fields are the words that one expands to, or nil if a variable, a command or a home folder goes into it.
func fields(word *syntax.Word) []string {
	known := word != nil && !atHome(word)
	if known {
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node.(type) {
			case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
			default:
				known = false
			}
			return known
		})
	}
	if !known {
		return nil
	}
	// With no way to read folders, wildcards stay as they are. Braces that give too many words are an error.
	words, _ := expand.Fields(&expand.Config{}, &syntax.Word{Parts: slices.Clone(word.Parts)})
	return slices.DeleteFunc(words, func(word string) bool { return word == "" || strings.ContainsRune(word, 0) })
}

func atHome(word *syntax.Word) bool {
	if len(word.Parts) == 0 {
		return false
	}
	first, bare := word.Parts[0].(*syntax.Lit)
	return bare && strings.HasPrefix(first.Value, "~")
}

func literal(word *syntax.Word) (text string, known bool) {
	if words := fields(word); len(words) == 1 {
		return words[0], true
	}
	return "", false
}

func (s *scanner) word(word *syntax.Word) {
	s.local = s.local || atHome(word)
	wild := slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, bare := part.(*syntax.Lit)
		return bare && strings.ContainsAny(lit.Value, "*?[")
	})
	for _, text := range fields(word) {
		if s.words = append(s.words, path.Clean(text)); wild {
			s.patterns = append(s.patterns, text)
		}
		if _, value, joined := strings.Cut(text, "="); joined && value != "" { // as in --input=a.txt
			s.words = append(s.words, path.Clean(value))
		}
	}
}

func (s *scanner) redirect(r *syntax.Redirect) {
	name, known := literal(r.Word)
	switch s.acts, name = true, path.Clean(name); {
	case !known || name == "." || !workflow.Inside(name) || holds(workflow.ReservedFolder, name):
	case r.Op == syntax.RdrOut || r.Op == syntax.RdrClob || r.Op == syntax.RdrAll:
		s.targets = append(s.targets, name)
	case r.Op == syntax.AppOut || r.Op == syntax.AppAll:
		s.appended = append(s.appended, name)
	}
}

// everywhere are variables that each site has a value of its own for.
var everywhere = []string{"PATH", "PWD", "TMPDIR", "HOSTNAME", "SHELL", "LANG", "_"}

func (s *scanner) settle() {
	s.setsState = !s.acts
	uses := map[string]int{}
	for _, word := range s.words {
		uses[word]++
	}
	for _, name := range s.appended {
		if !slices.Contains(s.targets, name) {
			s.appendsTo = name
		}
		uses[name]--
	}
	for _, name := range s.targets {
		// One that is named again may be moved or removed, or be there from an earlier run.
		if s.words = slices.DeleteFunc(s.words, func(word string) bool { return word == name }); !s.unsure && uses[name] == 1 {
			s.outputs = append(s.outputs, name)
		}
	}
	for _, name := range s.variables {
		if _, set := os.LookupEnv(name); set && !s.assigned[name] && !slices.Contains(everywhere, name) {
			s.local = true
		}
	}
}

func isBuiltin(name string) bool {
	return slices.Contains(strings.Fields(": [ command echo eval exec exit false printf pwd read test true type wait"), name)
}

func (l *line) startsProgram(dir string) bool {
	if strings.Contains(l.program, "/") {
		_, err := os.Stat((&workflow.Workflow{Dir: dir}).DevicePath(l.program))
		return err == nil
	}
	_, err := exec.LookPath(l.program)
	return err == nil || isBuiltin(l.program)
}

// names lists, once each, all that the line may name: its words, and what its patterns match.
func (l *line) names(d *disk) []string {
	names := slices.Clone(l.words)
	for _, pattern := range l.patterns {
		names = append(names, d.glob(pattern)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type entry uint8

const (
	absent entry = iota
	file
	folder
)

// disk remembers what it has looked up, since lines tend to repeat their words.
type disk struct {
	w    *workflow.Workflow
	seen map[string]entry
}

func (d *disk) look(name string) entry {
	found, seen := d.seen[name]
	if seen {
		return found
	}
	if info, err := os.Stat(d.w.DevicePath(name)); err == nil && info.IsDir() {
		found = folder
	} else if err == nil && info.Mode().IsRegular() {
		found = file
	}
	d.seen[name] = found
	return found
}

// glob passes over hidden files as a shell does.
func (d *disk) glob(pattern string) (names []string) {
	if pattern = path.Clean(pattern); !workflow.Inside(pattern) {
		return nil
	}
	matches, _ := fs.Glob(os.DirFS(d.w.Dir), pattern) // a malformed pattern is plain text to a shell
	return slices.DeleteFunc(matches, func(name string) bool {
		return strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(path.Base(pattern), ".")
	})
}
