package commands

import (
	"slices"
	"strings"
)

// arguments are those of one program.
type arguments []string

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

func (a arguments) operands() []string { return slices.DeleteFunc(slices.Clone(a), isOption) }

// has reports whether an option is given: as one of some letters, or by one of its long names.
func (a arguments) has(letters string, long ...string) bool {
	return slices.ContainsFunc(a, func(arg string) bool {
		if name, isLong := strings.CutPrefix(arg, "--"); isLong {
			name, _, _ = strings.Cut(name, "=")
			return slices.Contains(long, name)
		}
		group, _, _ := strings.Cut(arg, ".") // as in sed -i.old
		return isOption(arg) && strings.ContainsAny(group, letters)
	})
}

// take returns the value of an option, or "", and the other arguments.
func (a arguments) take(short, long string) (value string, rest arguments) {
	for i, arg := range a {
		switch {
		case (arg == short || arg == long) && i+1 < len(a):
			return a[i+1], slices.Concat(a[:i], a[i+2:])
		case strings.HasPrefix(arg, long+"="):
			return arg[len(long)+1:], slices.Concat(a[:i], a[i+1:])
		case strings.HasPrefix(arg, short):
			return arg[len(short):], slices.Concat(a[:i], a[i+1:])
		}
	}
	return "", a
}
