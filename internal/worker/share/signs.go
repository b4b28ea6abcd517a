package share

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// sign is a phrase, in lower case, that a program prints when a way of sharing stops it.
type sign struct {
	phrase *regexp.Regexp
	// certain means that it counts even if the task goes on and succeeds, as "find -exec gzip" would.
	certain bool
}

func certainSign(phrase string) sign  { return sign{regexp.MustCompile(phrase), true} }
func possibleSign(phrase string) sign { return sign{regexp.MustCompile(phrase), false} }

var (
	linkSigns = []sign{
		certainSign(`has \d+ other link`),         // gzip and bzip2
		certainSign("more than one (hard )?link"), // xz and lbzip2
		possibleSign("hard link"),
		possibleSign("text file busy"),
	}
	overlaySigns = []sign{
		certainSign("too many levels of symbolic links"), // a process outside the namespace was given the task's path
		certainSign("symbolic link loop"),
		certainSign("cross-device link"), // a folder that holds a large input was renamed
		possibleSign("stale file handle"),
	}
	// userNamespaceSigns come from where all other users and groups look like nobody, and setuid does nothing.
	userNamespaceSigns = []sign{
		certainSign("bad owner or permissions"), // ssh
		possibleSign("owned by uid"),            // sudo
		possibleSign("setuid"),
		possibleSign("newuidmap"),
		possibleSign("user namespace"),
		possibleSign("changing group"),
		possibleSign("changing ownership"),
		possibleSign("dubious ownership"),
		possibleSign("operation not permitted"),
	}
)

// maxPhraseLength is more than that of any sign.
const maxPhraseLength = 64

// signs is a writer that searches a task's output.
type signs struct {
	sought, found []sign
	// last is the end of what was written before, where a phrase may have begun.
	last []byte
}

func (s *signs) Write(p []byte) (int, error) {
	text := append(s.last, bytes.ToLower(p)...)
	for _, sign := range s.sought {
		if !slices.Contains(s.found, sign) && sign.phrase.Match(text) {
			s.found = append(s.found, sign)
		}
	}
	s.last = bytes.Clone(text[max(0, len(text)-maxPhraseLength):])
	return len(p), nil
}

// Listen returns a writer that searches the task's output for signs that sharing has stopped a program, and
// passes it on.
func (in *Inputs) Listen(output io.Writer) io.Writer {
	if in.Linked() {
		in.signs.sought = linkSigns
	}
	if len(in.overlaid) > 0 {
		in.signs.sought = slices.Concat(in.signs.sought, overlaySigns)
	}
	if len(in.overlaid) > 0 && os.Geteuid() != 0 {
		in.signs.sought = append(in.signs.sought, userNamespaceSigns...)
	}
	if len(in.signs.sought) == 0 {
		return output
	}
	return io.MultiWriter(&in.signs, output)
}

// Of the files that a task has written, the ends of a few are searched.
const (
	maxSearchedFiles = 200
	maxSearchedBytes = 64 << 10
)

// SearchLogs looks for signs in the files that the task has written in dir, since it may have sent its
// messages to any of them.
func (in *Inputs) SearchLogs(dir string) {
	if len(in.signs.sought) == 0 {
		return
	}
	searched := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case searched == maxSearchedFiles:
			return fs.SkipAll
		case err != nil, in.paths[path] && entry.IsDir():
			return fs.SkipDir
		case !in.paths[path] && entry.Type().IsRegular():
			searched++
			in.signs.searchEndOf(path)
		}
		return nil
	})
}

func (s *signs) searchEndOf(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	// This fails for a shorter file, which is then read from its start.
	_, _ = file.Seek(-maxSearchedBytes, io.SeekEnd)
	_, _ = io.CopyN(s, file, maxSearchedBytes)
}

// Hindered reports whether the task's output shows that sharing has stopped a program.
func (in *Inputs) Hindered(taskFailed bool) bool {
	return slices.ContainsFunc(in.signs.found, func(s sign) bool { return s.certain || taskFailed })
}
