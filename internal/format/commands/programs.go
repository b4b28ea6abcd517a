package commands

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// What the usual programs do with their arguments.
var (
	opensNothing = strings.Fields(`: alias basename break continue dirname echo exit expr false hostname id kill let
		module nproc printf pwd return seq set shift shopt sleep tr trap true type ulimit umask uname unset
		wait which yes`)
	onlyReads = strings.Fields(`b2sum base64 bzcat cat cksum cmp column comm cut date diff expand file fold head join
		md5sum nl od paste readlink realpath rev sha1sum sha256sum sha512sum stat tac tail wc xzcat zcat`)
	// runsProgram have a command among their arguments.
	runsProgram = strings.Fields("builtin command env exec ionice nice nohup stdbuf time timeout")
	fileTests   = strings.Fields("-d -e -f -h -L -r -s -w -x -ef -nt -ot")
	// endings are what compressors add to a name.
	endings = map[string]string{
		"gzip": ".gz", "gunzip": ".gz", "pigz": ".gz", "unpigz": ".gz", "bgzip": ".gz",
		"bzip2": ".bz2", "bunzip2": ".bz2", "xz": ".xz", "unxz": ".xz",
	}

	number   = regexp.MustCompile(`^[+-]?[0-9.,]+$`)
	duration = regexp.MustCompile(`^[0-9.]+[smhd]?$`)
)

// run notes what a command does with its arguments.
func (t *tracer) run(command []string) {
	if len(command) == 0 {
		return
	}
	program := path.Base(command[0])
	args := arguments(command[1:])
	if strings.Contains(command[0], "/") || strings.Contains(program, anyText) {
		t.use(workflow.Reads, command[0])
	}
	switch {
	case slices.Contains(opensNothing, program):
	case slices.Contains(onlyReads, program):
		t.read(args)
	case slices.Contains(runsProgram, program):
		t.runWithin(program, args)
	case endings[program] != "":
		t.compress(program, args)
	default:
		t.runOther(program, args)
	}
}

func (t *tracer) runOther(program string, args arguments) {
	known := t.runBuiltin(program, args)
	if !known {
		known = t.runTool(program, args)
	}
	if !known {
		t.runUnknown(program, args)
	}
}

// runBuiltin reports whether it knows the program.
func (t *tracer) runBuiltin(program string, args arguments) bool {
	switch program {
	case "cd", "pushd":
		t.changeFolder(args)
	case "popd":
		t.folders = []string{anyText}
	case "source", ".":
		t.read(args[:min(1, len(args))])
		t.sourced = true
	case "read", "mapfile", "readarray":
		for _, name := range append(args.operands(), "REPLY") {
			t.assign(name, anyText)
		}
	case "test", "[":
		for i := 1; i < len(args); i++ {
			if slices.Contains(fileTests, args[i-1]) {
				t.use(workflow.Reads, args[i])
			}
		}
	case "eval":
		t.nested(strings.Join(args, " "))
	default:
		return false
	}
	return true
}

// runTool reports whether it knows what the program does with such arguments.
func (t *tracer) runTool(program string, args arguments) bool {
	switch program {
	case "bash", "sh", "dash":
		if !args.has("c") || len(args.operands()) == 0 {
			return false
		}
		t.nested(args.operands()[0])
	case "xargs", "parallel":
		words := slices.DeleteFunc(args.operands(), number.MatchString)
		t.incomplete = t.incomplete || len(words) > 0 && !slices.Contains(opensNothing, words[0])
	case "ls", "du", "tree":
		t.readFolders(args.operands())
	case "find":
		t.find(args)
	case "grep", "egrep", "fgrep", "zgrep":
		t.grep(args)
	case "sed":
		t.sed(args)
	case "sort", "shuf":
		output, rest := args.take("-o", "--output")
		_, rest = rest.take("-T", "--temporary-directory")
		t.read(rest)
		t.use(workflow.Overwrites, output)
	case "tee":
		t.tee(args)
	case "touch", "truncate":
		t.use(workflow.MayWrite, slices.DeleteFunc(args.operands(), number.MatchString)...)
	case "mkdir":
		_, rest := args.take("-m", "--mode")
		t.use(workflow.MakesFolder, rest.operands()...)
	case "rm", "rmdir", "unlink":
		t.remove(args.operands()...)
	case "cp", "mv", "ln":
		t.transfer(program, args)
	default:
		return false
	}
	return true
}

func (t *tracer) runWithin(program string, args arguments) {
	for i, arg := range args {
		name, value, assigns := strings.Cut(arg, "=")
		switch {
		case assigns:
			t.guess(program, name, value)
		case !isOption(arg) && !duration.MatchString(arg):
			t.run(args[i:])
			return
		}
	}
}

func (t *tracer) changeFolder(args arguments) {
	targets := args.operands()
	if slices.Contains(args, "-") {
		targets = []string{anyText}
	} else if len(targets) == 0 {
		targets = t.variable("HOME")
	}
	var folders []string
	for _, target := range targets {
		folders = append(folders, t.paths(target)...)
	}
	slices.Sort(folders)
	t.folders = slices.Compact(folders)
	if len(t.folders) > mostSettings {
		t.folders = []string{anyText}
	}
}

func (t *tracer) read(args arguments) {
	for _, arg := range args {
		if _, value, joined := strings.Cut(arg, "="); joined && isOption(arg) {
			arg = value
		}
		if !isOption(arg) {
			t.use(workflow.Reads, arg)
		}
	}
}

// readFolders is for a program that looks at the working folder if it is given no other.
func (t *tracer) readFolders(names []string) {
	if len(names) == 0 {
		names = []string{"."}
	}
	t.use(workflow.Reads, names...)
}

func (t *tracer) find(args arguments) {
	end := slices.IndexFunc(args, func(arg string) bool { return len(arg) > 2 && isOption(arg) })
	if end < 0 {
		end = len(args)
	}
	t.readFolders(args[:end].operands())
	for _, action := range []string{"-exec", "-execdir", "-delete"} {
		t.incomplete = t.incomplete || slices.Contains(args, action)
	}
}

// afterScript returns the operands of a program whose first is a script or a pattern, unless -f names one.
func afterScript(args arguments) []string {
	operands := args.operands()
	if args.has("f", "file") || len(operands) == 0 {
		return operands
	}
	return operands[1:]
}

func (t *tracer) grep(args arguments) {
	if args.has("rR", "recursive") {
		t.readFolders(afterScript(args))
	} else {
		t.read(afterScript(args))
	}
}

func (t *tracer) sed(args arguments) {
	if args.has("i", "in-place") {
		t.use(workflow.Edits, afterScript(args)...)
	} else {
		t.read(afterScript(args))
	}
}

func (t *tracer) tee(args arguments) {
	if args.has("a", "append") {
		t.use(workflow.Appends, args.operands()...)
	} else {
		t.use(workflow.Overwrites, args.operands()...)
	}
}

func (t *tracer) remove(names ...string) {
	for _, name := range names {
		t.add(name, mention{access: workflow.Removes, ofLink: true})
	}
}

// transfer is for cp, mv and ln. The target may be a folder by the time that they run.
func (t *tracer) transfer(program string, args arguments) {
	target, rest := args.take("-t", "--target-directory")
	sources := rest.operands()
	intoFolder := target != ""
	if !intoFolder && len(sources) > 1 {
		target = sources[len(sources)-1]
		sources = sources[:len(sources)-1]
	}
	if target == "" {
		target = "."
	}
	if program == "mv" {
		t.remove(sources...)
	} else {
		t.use(workflow.Reads, sources...)
	}
	for _, source := range sources {
		m := mention{access: workflow.Overwrites, ofLink: program != "cp", source: path.Base(source)}
		if intoFolder || strings.HasSuffix(target, "/") {
			t.add(path.Join(target, m.source), mention{access: m.access, ofLink: m.ofLink})
		} else {
			t.add(target, m)
		}
	}
}

func (t *tracer) compress(program string, args arguments) {
	expands := strings.Contains(program, "un") || args.has("d", "decompress")
	for _, name := range slices.DeleteFunc(args.operands(), number.MatchString) {
		t.use(workflow.Reads, name)
		if args.has("ctl", "stdout", "test", "list") || name == someText {
			continue
		}
		if !args.has("k", "keep") {
			t.remove(name)
		}
		if expands {
			t.use(workflow.Overwrites, strings.TrimSuffix(name, endings[program]))
		} else {
			t.use(workflow.Overwrites, name+endings[program])
		}
	}
}
