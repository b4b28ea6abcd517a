package workflowfile

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/shell"
	"github.com/tierwise/tierwise/workflow"
)

func (sc *scope) decodeCommand(body document.Node) *workflow.Command {
	c := &workflow.Command{
		Template: body.Get("run").Raw(),
		Tools:    sc.texts(body.Get("tools"), "a file name"),
		Needs:    sc.texts(body.Get("needs"), "a program's name"),
	}
	if image := body.Get("container"); image.Exists() {
		c.Container = strings.TrimSpace(image.Text("an image's name"))
		if c.Container == "" || strings.HasPrefix(c.Container, "-") || strings.ContainsFunc(c.Container, unicode.IsControl) {
			image.Failf("%q is not an image; give a name such as python:3.12", c.Container)
		}
	}
	for i, tool := range c.Tools {
		c.Tools[i] = sc.fileName(tool)
	}
	for item := range body.Get("env").Items() {
		c.Env = append(c.Env, item.Variable())
	}
	retries, _ := sc.quantity(body.Get("retries"), document.ParseCount)
	c.Retries = int(retries)
	timeout := body.Get("timeout")
	if seconds, ok := sc.quantity(timeout, units.ParseSeconds); ok {
		if nanos := math.Round(seconds * 1e9); nanos < 1 || nanos >= math.MaxInt64 {
			timeout.Failf("it must be above 0 and below 290 years; leave it out for no limit%s", sc.which())
		} else {
			c.Timeout = time.Duration(nanos)
		}
	}
	sc.fillScript(c, body.Get("run"))
	return c
}

func (sc *scope) fillScript(c *workflow.Command, run document.Node) {
	if run.Text("a command as one text (for several lines, start a block with |)") == "" {
		return
	}
	pat := sc.pattern(run, fromCores)
	if pat != nil && !sc.compiled {
		sc.compiled = true
		if strings.Contains(run.Raw(), "\u00a0") {
			run.Warnf("the command holds a no-break space (U+00A0), at which the shell does not split words; retype it if you meant a plain space")
		}
		labels := make([]string, len(pat.placeholders))
		for i, p := range pat.placeholders {
			labels[i] = p.label
		}
		var err error
		sc.script, err = shell.Compile(pat.texts, labels)
		if err != nil {
			run.Failf("%v", err)
		}
	}
	if sc.script == nil {
		return
	}
	values := make([]shell.Value, len(pat.placeholders))
	for i := range values {
		switch p := &pat.placeholders[i]; {
		case p.origin == fromCores:
			values[i] = shell.Value{Variable: workflow.CoresVariable, WholeVariable: workflow.WholeCoresVariable}
		case p.part == listfile:
			values[i].Words = []string{sc.addList(c, p, run)}
		default:
			values[i].Words = sc.words(c, p, pat.texts[i], i == 0)
		}
		size := 0
		for _, word := range values[i].Words {
			size += len(word) + 1
		}
		if !sc.spend(run, size) {
			return
		}
	}
	var err error
	c.Script, err = sc.script.Fill(values)
	if err != nil {
		run.Failf("%v%s", err, sc.which())
	}
	sc.spend(run, len(run.Raw()))
}

// words gives a placeholder's values as the command should see them. A file is named by its place in
// the task's folder, unless the text before shows that it is only a piece of some longer name.
func (sc *scope) words(c *workflow.Command, p *placeholder, before string, first bool) []string {
	unquoted := strings.TrimRight(before, `"'`)
	startsWord := unquoted == "" && first || unquoted != "" && strings.IndexByte(" \t\n=<>(|&;`", unquoted[len(unquoted)-1]) >= 0
	words := slices.Clone(sc.values(p))
	for i, word := range words {
		isFile := p.origin != fromEach || sc.axes[p.axis].paths || sc.isFile(c, word)
		if !isFile || p.part != "" && p.part != "dir" {
			words[i] = pathPart(word, p.part)
			continue
		}
		if clean := path.Clean(word); !workflow.Inside(clean) && !strings.HasSuffix(unquoted, "/") {
			word = workflow.StagedPath(clean)
		}
		words[i] = pathPart(word, p.part)
		if startsWord {
			words[i] = notAnOption(words[i])
		}
	}
	return words
}

// isFile reports whether a value of each is one of the task's files. It looks only where the answer
// changes the command.
func (sc *scope) isFile(c *workflow.Command, value string) bool {
	name := sc.fileName(value)
	if workflow.Inside(name) && !strings.HasPrefix(value, "-") {
		return false
	}
	return slices.Contains(sc.inputs.names, name) || slices.Contains(sc.outputs.names, name) || slices.Contains(c.Tools, name)
}

func notAnOption(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}

// addList gives the command the file of names that a placeholder asks for, and returns its path.
func (sc *scope) addList(c *workflow.Command, p *placeholder, run document.Node) string {
	list := workflow.List{Path: workflow.ReservedFolder + "/lists/" + strings.TrimSuffix(p.label[1:], "."+listfile+"}")}
	if slices.ContainsFunc(c.Lists, func(l workflow.List) bool { return l.Path == list.Path }) {
		return list.Path
	}
	names := sc.values(p)
	sc.spend(run, nameBytes*len(names))
	list.Names = make([]string, len(names))
	for i, name := range names {
		if strings.Contains(name, "\n") {
			run.Failf("%s holds one name a line, and %q has a line break; rename the file, or pass the names as arguments", p.label, name)
		}
		list.Names[i] = notAnOption(workflow.StagedPath(name))
	}
	c.Lists = append(c.Lists, list)
	return list.Path
}
