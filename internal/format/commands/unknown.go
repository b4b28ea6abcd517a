package commands

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// What the words of a program suggest, when little or nothing is known of it.
var (
	outputOption = regexp.MustCompile(`^(-o|of|--?out(put)?([-_]?(file|dir|folder|path))?)$`)
	subcommand   = regexp.MustCompile(`^[a-z][a-z-]*$`)
	// scratchName fits an option, a variable or a path, such as --tmp-dir, TMPDIR or /data/scratch.
	scratchName = regexp.MustCompile(`(?i)(^|[-_./])(tmp|temp|scratch)([-_]?(dir|directory|folder|path))?/?$`)
	// embeddedPath finds absolute paths in a word such as -I/a, /a,/b or open('/a').
	embeddedPath = regexp.MustCompile(`(?:^-\w|^|[\s"'(,=@<>]|\w:)(/[^/\s"'(),:;<>][^\s"'(),:;<>]*)`)

	// textOptions take a read group, which is often worked out from a file but is never the name of one.
	textOptions = map[string][]string{
		"bwa": {"-R"}, "bwa-mem2": {"-R"}, "minimap2": {"-R"},
		"bowtie2": {"--rg", "--rg-id"}, "hisat2": {"--rg", "--rg-id"},
	}
)

func (t *tracer) runUnknown(program string, args arguments) {
	archives := slices.Contains([]string{"tar", "zip", "rsync"}, program)
	takesText := textOptions[program]
	if target := unpacksInto(program, args); target != "" {
		t.add(target, mention{access: workflow.SeenToWrite, unpacks: true})
	}
	if len(args) > 0 && subcommand.MatchString(args[0]) {
		program += " " + args[0]
	}
	for i, arg := range args {
		option := ""
		if i > 0 && isOption(args[i-1]) {
			option = args[i-1]
		}
		name, value, joined := strings.Cut(arg, "=")
		isReadGroup := slices.Contains(takesText, option) || strings.HasPrefix(arg, `@RG\t`)
		switch {
		case isReadGroup:
			continue
		case arg == "." && archives && option != "-C":
			t.use(workflow.Reads, arg)
		case joined && outputOption.MatchString(name):
			t.output(value)
		case joined:
			t.guess(program, name, value)
		case outputOption.MatchString(option) && !isOption(arg):
			t.output(arg)
		default:
			t.guess(program, option, arg)
		}
	}
}

// unpacksInto returns the folder into which a command unpacks an archive, or "".
func unpacksInto(program string, args arguments) string {
	if len(args) == 0 {
		return ""
	}
	switch program {
	case "tar":
		target, rest := args.take("-C", "--directory")
		options := append(arguments{}, rest...)
		if !isOption(args[0]) {
			options = append(options, "-"+args[0]) // as in tar xf
		}
		if options.has("x", "extract", "get") && !options.has("O", "to-stdout") {
			return cmp.Or(target, ".")
		}
	case "unzip":
		target, rest := args.take("-d", "-d")
		if !rest.has("clptvZ") {
			return cmp.Or(target, ".")
		}
	}
	return ""
}

func (t *tracer) output(text string) {
	if text != "." && text != "./" {
		t.use(workflow.Overwrites, text)
	}
}

// guess notes a word that a program may or may not take as a file. The label is its option or variable, or "".
func (t *tracer) guess(program, label, text string) {
	m := mention{access: workflow.MayWrite, program: program}
	m.scratch = (scratchName.MatchString(label) || scratchName.MatchString(text)) && !fileEnding.MatchString(text)
	if !isOption(text) && path.Clean(text) != "." {
		t.add(text, m)
	}
	if !strings.Contains(text, "/") {
		return
	}
	for _, match := range embeddedPath.FindAllStringSubmatch(text, -1) {
		if match[1] != text {
			t.add(match[1], m)
		}
	}
}
