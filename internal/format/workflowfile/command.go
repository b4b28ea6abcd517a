package workflowfile

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/shell"
	"github.com/tierwise/tierwise/workflow"
)

func (td *taskDecoder) decodeCommand(body document.Node) *workflow.Command {
	if td.template == "" {
		// Another value of a parameter may well change how long the command takes.
		td.template = td.withParams(td.step, body.Get("run").Raw())
	}
	c := &workflow.Command{
		Template: td.template,
		Tools:    td.fill.texts(body.Get("tools"), "a file name"),
		Needs:    td.fill.texts(body.Get("needs"), "a program's name"),
	}
	if image := body.Get("container"); image.Exists() {
		c.Container = strings.TrimSpace(td.fill.text(image, "an image's name", fromEach))
		isOption := strings.HasPrefix(c.Container, "-")
		if c.Container == "" || isOption || strings.ContainsFunc(c.Container, unicode.IsControl) {
			image.Failf("%q is not an image; give a name such as python:3.12", c.Container)
		}
	}
	c.Conda = td.decodeConda(body.Get("conda"), c.Container)
	for i, tool := range c.Tools {
		c.Tools[i] = td.checkedName(body.Get("tools"), tool)
		if err := td.names.CheckTool(c.Tools[i]); err != nil {
			body.Get("tools").Failf("%v", err)
		}
	}
	for item := range body.Get("env").Items() {
		c.Env = append(c.Env, item.Variable())
	}
	retries, _ := td.fill.quantity(body.Get("retries"), document.ParseCount)
	c.Retries = int(retries)
	c.Timeout = td.decodeTimeout(body.Get("timeout"))
	c.Log = td.decodeLog(body.Get("log"))
	td.fillScript(c, body.Get("run"))
	c.WritesLog = c.WritesLog || c.Log != "" && strings.Contains(c.Script, c.Log)
	return c
}

func (td *taskDecoder) decodeTimeout(node document.Node) time.Duration {
	seconds, given := td.fill.quantity(node, units.ParseSeconds)
	if !given {
		return 0
	}
	nanos := math.Round(seconds * 1e9)
	if nanos < 1 || nanos >= math.MaxInt64 {
		node.Failf("it must be above 0 and below 290 years; leave it out for no limit%s", td.fill.inTask())
		return 0
	}
	return time.Duration(nanos)
}

// compileScript parses the command for the shell. It returns nil after recording a fault.
func compileScript(run document.Node, pat *pattern) *shell.Template {
	if strings.Contains(run.Raw(), "\u00a0") {
		run.Warnf("the command holds a no-break space (U+00A0), at which the shell does not split words; " +
			"retype it if you meant a plain space")
	}
	labels := make([]string, len(pat.placeholders))
	for i, p := range pat.placeholders {
		labels[i] = p.label
	}
	script, err := shell.Compile(pat.texts, labels)
	if err != nil {
		run.Failf("%v", err)
	}
	return script
}

func (td *taskDecoder) fillScript(c *workflow.Command, run document.Node) {
	text := run.Text("a command as one text (for several lines, start a block with |)")
	if text == "" {
		return
	}
	pat := td.fill.pattern(run, fromCores)
	if pat != nil && !td.compiled {
		td.compiled = true
		td.script = compileScript(run, pat)
	}
	if td.script == nil {
		return
	}
	values := make([]shell.Value, len(pat.placeholders))
	for i := range values {
		switch p := &pat.placeholders[i]; {
		case p.origin == fromCores:
			values[i] = shell.Value{Variable: workflow.CoresVariable, WholeVariable: workflow.WholeCoresVariable}
		case p.origin == fromLog:
			c.WritesLog = true
			values[i].Words = td.words(c, p, pat.texts[i], i == 0)
		case p.part == listfile:
			values[i].Words = []string{td.addList(c, p, run)}
		default:
			values[i].Words = td.words(c, p, pat.texts[i], i == 0)
		}
		size := 0
		for _, word := range values[i].Words {
			size += len(word) + 1
		}
		td.size.add(run, size)
		if td.size.exceeded {
			return
		}
	}
	var err error
	c.Script, err = td.script.Fill(values)
	if err != nil {
		run.Failf("%v%s", err, td.fill.inTask())
	}
	td.size.add(run, len(run.Raw()))
}

// words gives a placeholder's values as the command should see them. A file is named by its place in
// the task's folder, unless the text before shows that a local name is only a piece of a longer one.
func (td *taskDecoder) words(c *workflow.Command, p *placeholder, before string, first bool) []string {
	unquoted := strings.TrimRight(before, `"'`)
	startsWord := first
	if unquoted != "" {
		startsWord = strings.IndexByte(" \t\n=<>(|&;`", unquoted[len(unquoted)-1]) >= 0
	}
	words := slices.Clone(td.fill.values(p))
	for i, word := range words {
		isFile := td.fill.namesFiles(p) || td.isFile(c, word)
		if !isFile || p.part != "" && p.part != "dir" {
			words[i] = pathPart(word, p.part)
			continue
		}
		name := td.fileName(word)
		if td.w.Remote.Has(name) || !workflow.Inside(name) && !strings.HasSuffix(unquoted, "/") {
			word = td.w.StagedPath(name)
		}
		words[i] = pathPart(word, p.part)
		if startsWord {
			words[i] = notAnOption(words[i])
		}
	}
	return words
}

// namesFiles reports whether a placeholder is known to stand for files, whatever its values are.
func (sub *substituter) namesFiles(p *placeholder) bool {
	return p.origin > fromEach || p.origin == fromEach && sub.axes[p.axis].paths
}

// isFile reports whether a value of each or params is one of the task's files. It looks only where
// the answer changes the command.
func (td *taskDecoder) isFile(c *workflow.Command, value string) bool {
	name := td.fileName(value)
	if workflow.Inside(name) && !td.w.Remote.Has(name) && !strings.HasPrefix(value, "-") {
		return false
	}
	isData := slices.Contains(td.fill.inputs.names, name) || slices.Contains(td.fill.outputs.names, name)
	return isData || slices.Contains(c.Tools, name)
}

func notAnOption(name string) string {
	if strings.HasPrefix(name, "-") {
		return "./" + name
	}
	return name
}

// addList gives the command the file of names that a placeholder asks for, and returns its path.
func (td *taskDecoder) addList(c *workflow.Command, p *placeholder, run document.Node) string {
	listed := strings.TrimSuffix(p.label[1:], "."+listfile+"}")
	list := workflow.List{Path: workflow.ReservedFolder + "/lists/" + listed}
	if slices.ContainsFunc(c.Lists, func(l workflow.List) bool { return l.Path == list.Path }) {
		return list.Path
	}
	names := td.fill.values(p)
	td.size.add(run, nameBytes*len(names))
	list.Names = make([]string, len(names))
	for i, name := range names {
		if strings.Contains(name, "\n") {
			run.Failf("%s holds one name a line, and %q has a line break; "+
				"rename the file, or pass the names as arguments", p.label, name)
		}
		list.Names[i] = notAnOption(td.w.StagedPath(name))
	}
	c.Lists = append(c.Lists, list)
	return list.Path
}
