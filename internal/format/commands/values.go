package commands

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// These stand in a value for what only running the line would show.
const (
	// someText holds no slash, and is not by itself the name of a file: a number or a date, say.
	someText = "\x01"
	anyText  = "\x02"
)

// values works out what the words of one line may expand to on this machine.
type values struct {
	// assigned holds each value that the line may give a variable.
	assigned map[string][]string
	// inherited are the variables of the environment that it reads, as NAME=value.
	inherited []string
	// folders are those that it may be in.
	folders []string
	// sourced means that it reads a script, which may set any variable.
	sourced bool
}

func (v *values) assign(name string, texts ...string) {
	all := slices.Concat(v.assigned[name], texts)
	slices.Sort(all)
	v.assigned[name] = slices.Compact(all)
}

var setByShell = strings.Fields("$ ! ? # RANDOM SRANDOM SECONDS BASHPID PPID UID EUID HOSTNAME LINENO")

func (v *values) variable(name string) []string {
	if texts := v.assigned[name]; texts != nil {
		return texts
	}
	value, set := os.LookupEnv(name)
	setByTierwise := strings.HasPrefix(name, "TIERWISE_") && !set
	variesAsItRuns := name == "OLDPWD" || name == "_" || !syntax.ValidName(name)
	mayBeSourced := v.sourced && !set
	switch {
	case name == "PWD":
		return v.workingFolders()
	case slices.Contains(setByShell, name), setByTierwise:
		return []string{someText}
	case variesAsItRuns, mayBeSourced:
		return []string{anyText}
	}
	if set && !slices.Contains(everywhere, name) && !slices.Contains(v.inherited, name+"="+value) {
		v.inherited = append(v.inherited, name+"="+value)
	}
	return []string{value}
}

// listFolder starts a path that leads from the list's folder, wherever the line has moved to.
const listFolder = "\x03"

func (v *values) workingFolders() (texts []string) {
	for _, folder := range v.folders {
		if !path.IsAbs(folder) {
			folder = listFolder + "/" + folder
		}
		texts = append(texts, folder)
	}
	return texts
}

// paths returns what a text may name: absolute paths, or ones that lead from the list's folder.
func (v *values) paths(text string) (names []string) {
	if rest, rooted := strings.CutPrefix(text, listFolder); rooted {
		return []string{path.Clean("./" + rest)}
	}
	if path.IsAbs(text) {
		return []string{path.Clean(text)}
	}
	for _, folder := range v.folders {
		names = append(names, path.Join(folder, text))
	}
	return names
}

// of returns all the words that one may expand to. Wildcards stay as they are.
func (v *values) of(word *syntax.Word) []string {
	if text := word.Lit(); text != "" && !strings.ContainsAny(text, `\{~`) {
		return []string{text}
	}
	choices := map[string][]string{}
	if atHome(word) {
		choices["HOME"] = v.variable("HOME")
	}
	parts := v.simplify(spellOutHome(word.Parts), choices)
	settings := combinations(choices)
	if settings == nil {
		return []string{anyText}
	}
	var texts []string
	for _, setting := range settings {
		config := &expand.Config{Env: expand.ListEnviron(setting...), CmdSubst: printAnyText}
		fields, err := expand.Fields(config, &syntax.Word{Parts: slices.Clone(parts)})
		if err != nil {
			return []string{anyText}
		}
		texts = append(texts, fields...)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" || strings.ContainsRune(text, 0) })
}

var homeAfterName = regexp.MustCompile(`^\w+=~(/|$)`)

// spellOutHome is for a word such as if=~/a, whose tilde bash expands and package expand does not.
func spellOutHome(parts []syntax.WordPart) []syntax.WordPart {
	if len(parts) == 0 {
		return parts
	}
	first, bare := parts[0].(*syntax.Lit)
	if !bare || !homeAfterName.MatchString(first.Value) {
		return parts
	}
	before, after, _ := strings.Cut(first.Value, "~")
	home := &syntax.DblQuoted{Parts: []syntax.WordPart{&syntax.ParamExp{Param: &syntax.Lit{Value: "HOME"}}}}
	return append([]syntax.WordPart{&syntax.Lit{Value: before}, home, &syntax.Lit{Value: after}}, parts[1:]...)
}

func printAnyText(out io.Writer, _ *syntax.CmdSubst) error {
	_, err := io.WriteString(out, anyText)
	return err
}

// simplify puts a variable in place of each substitution, and adds each variable's values to choices.
func (v *values) simplify(parts []syntax.WordPart, choices map[string][]string) []syntax.WordPart {
	variable := func(texts ...string) syntax.WordPart {
		name := fmt.Sprint("tierwise_", len(choices))
		choices[name] = texts
		return &syntax.ParamExp{Param: &syntax.Lit{Value: name}}
	}
	parts = slices.Clone(parts)
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			parts[i] = &syntax.DblQuoted{Parts: v.simplify(part.Parts, choices)}
		case *syntax.CmdSubst:
			parts[i] = variable(v.printed(part)...)
		case *syntax.ArithmExp, *syntax.ProcSubst:
			parts[i] = variable(someText)
		case *syntax.ExtGlob:
			parts[i] = variable("*")
		case *syntax.ParamExp:
			switch {
			case part.Length:
				parts[i] = variable(someText)
			case part.Param == nil, part.Excl, part.Index != nil, part.Slice != nil:
				parts[i] = variable(anyText)
			default:
				v.addVariables(part, choices)
			}
		}
	}
	return parts
}

func (v *values) addVariables(within syntax.Node, choices map[string][]string) {
	for node := range syntax.Preorder(within) {
		if use, is := node.(*syntax.ParamExp); is && use.Param != nil {
			choices[use.Param.Value] = v.variable(use.Param.Value)
		}
	}
}

// combinations lists each way of giving every variable one of its values, or is nil if there are too many.
func combinations(choices map[string][]string) [][]string {
	settings := [][]string{nil}
	for name, texts := range choices {
		if len(settings)*len(texts) > mostSettings {
			return nil
		}
		var longer [][]string
		for _, setting := range settings {
			for _, text := range texts {
				longer = append(longer, append(slices.Clip(setting), name+"="+text))
			}
		}
		settings = longer
	}
	return settings
}

var printsNoName = strings.Fields("bc date expr getconf hostname id mktemp nproc seq uname uuidgen wc whoami")

// printed returns what a substitution may print.
func (v *values) printed(substitution *syntax.CmdSubst) []string {
	call := lastCall(substitution.Stmts)
	if call == nil {
		return []string{anyText}
	}
	program := call.Args[0].Lit()
	args := call.Args[1:]
	hasOperand := len(args) > 0 && !strings.HasPrefix(args[0].Lit(), "-")
	switch {
	case slices.Contains(printsNoName, program):
		return []string{someText}
	case program == "pwd":
		return v.workingFolders()
	case program == "echo" && hasOperand && len(args) == 1:
		return v.of(args[0])
	case program == "dirname" && hasOperand:
		return mapKnown(v.of(args[0]), path.Dir)
	case program == "basename" && hasOperand:
		ending := ""
		if len(args) > 1 {
			ending = cmp.Or(v.of(args[1])...)
		}
		return mapKnown(v.of(args[0]), func(name string) string { return strings.TrimSuffix(path.Base(name), ending) })
	}
	return []string{anyText}
}

func mapKnown(texts []string, change func(string) string) []string {
	for i, text := range texts {
		if !strings.Contains(text, anyText) {
			texts[i] = change(text)
		}
	}
	return texts
}

// lastCall returns the program of a single command, or the last of a single pipe, or else nil.
func lastCall(statements []*syntax.Stmt) *syntax.CallExpr {
	if len(statements) != 1 {
		return nil
	}
	command := statements[0].Cmd
	if pipe, is := command.(*syntax.BinaryCmd); is && pipe.Op == syntax.Pipe {
		command = pipe.Y.Cmd
	}
	if call, is := command.(*syntax.CallExpr); is && len(call.Args) > 0 {
		return call
	}
	return nil
}
