package share

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// gzip, xz and bzip2 refuse to replace a file that has other links, and a script may hide that and go on. So
// a file that a task's scripts may give to one of them is never linked.

const compressors = `(?:gzip|gunzip|(?:un)?xz|(?:un)?lzma|l?bzip2|l?bunzip2|uncompress)`

var (
	compressorName = regexp.MustCompile(compressors)
	// shellCall matches a command, and captures its arguments.
	shellCall = regexp.MustCompile(`(?:^|[^\w.-])` + compressors + `((?:[ \t][^|;&\n]*)?)(?:$|[|;&\n)])`)
	// listCall matches the start of a list of arguments, as in Python or R.
	listCall = regexp.MustCompile(`[\[(]\s*["'](?:[\w/]*/)?` + compressors + `["']\s*,`)
	// namesFollow matches a program that adds the names of files to a command.
	namesFollow = regexp.MustCompile(`\b(?:xargs|parallel)\b[^|;&]*$`)
	// acceptsLinks matches an option with which the file is only read, or is replaced regardless.
	acceptsLinks = regexp.MustCompile(`^(?:-[a-zA-Z0-9]*[cflt][a-zA-Z0-9]*|--(?:(?:to-)?stdout|force|list|test))$`)
	// redirection matches one with its target.
	redirection = regexp.MustCompile(`\d*[<>]+\s*\S*`)
	// mayBeQuiet matches arguments that can hide a refusal.
	mayBeQuiet = regexp.MustCompile(`\s(?:-\w*q|--quiet|2>)`)
	plainName  = regexp.MustCompile(`^[\w./+-]*\w/?$`)
)

// compressed is the files that a task's scripts may compress or decompress in place.
type compressed struct {
	// any means that a name cannot be told from the text.
	any bool
	// names are without their folders.
	names []string
}

func findCompressed(scripts []string) *compressed {
	c := &compressed{}
	for _, script := range scripts {
		for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
			isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
			if !isComment && compressorName.MatchString(line) {
				c.addLine(line)
			}
		}
	}
	return c
}

func (c *compressed) addLine(line string) {
	c.any = c.any || listCall.MatchString(line)
	for _, at := range shellCall.FindAllStringSubmatchIndex(line, -1) {
		c.addCall(line[:at[2]], line[at[2]:at[3]])
	}
}

// addCall takes the line up to a command's arguments, and those.
func (c *compressed) addCall(before, arguments string) {
	words := strings.Fields(redirection.ReplaceAllString(arguments, ""))
	if slices.ContainsFunc(words, acceptsLinks.MatchString) {
		return
	}
	c.any = c.any || namesFollow.MatchString(before)
	for _, word := range words {
		switch {
		case strings.HasPrefix(word, "-"):
		case plainName.MatchString(word) && !mayBeQuiet.MatchString(arguments):
			c.names = append(c.names, path.Base(word))
		default:
			// A quiet command counts whatever it names, since the file may have been renamed.
			c.any = true
		}
	}
}

// mayInclude reports whether a file, or a folder that holds it, may be among them.
func (c *compressed) mayInclude(file string) bool {
	return c.any || slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		// gunzip adds a suffix to a name that lacks it.
		stem := strings.TrimSuffix(part, path.Ext(part))
		return slices.Contains(c.names, part) || slices.Contains(c.names, stem)
	})
}
