package share

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// sign is a phrase, in lower case, that a program prints when a way of sharing stops it.
type sign struct {
	phrase string
	// certain means that it counts even if the task goes on and succeeds, as "find -exec gzip" would.
	certain bool
}

var (
	linkSigns = []sign{
		{" other link", true},             // gzip and bzip2
		{"more than one hard link", true}, // xz
		{"hard link", false},
		{"text file busy", false},
	}
	overlaySigns = []sign{
		{"too many levels of symbolic links", true}, // a process outside the namespace was given the task's path
		{"symbolic link loop", true},
		{"cross-device link", false}, // a folder that holds a large input was renamed
		{"stale file handle", false},
	}
	// userNamespaceSigns come from where all other users and groups look like nobody, and setuid does nothing.
	userNamespaceSigns = []sign{
		{"bad owner or permissions", true}, // ssh
		{"owned by uid", false},            // sudo
		{"setuid", false},
		{"newuidmap", false},
		{"user namespace", false},
		{"changing group", false},
		{"changing ownership", false},
		{"dubious ownership", false},
		{"operation not permitted", false},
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
		if !slices.Contains(s.found, sign) && bytes.Contains(text, []byte(sign.phrase)) {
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

// Hindered reports whether the task's output shows that sharing has stopped a program.
func (in *Inputs) Hindered(taskFailed bool) bool {
	return slices.ContainsFunc(in.signs.found, func(s sign) bool { return s.certain || taskFailed })
}
