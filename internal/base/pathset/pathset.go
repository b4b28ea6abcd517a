// Package pathset finds the names that may stand for some of the same files. A name is clean and
// slash-separated, may hold a shell's wildcards, and stands for all that lies below it too.
package pathset

import (
	"path"
	"slices"
	"strings"
)

const wildcards = "*?["

// Holds reports whether a name is a folder, or lies within it. Wildcards count as plain text.
func Holds(folder, name string) bool {
	rest, starts := strings.CutPrefix(name, folder)
	return starts && (rest == "" || rest[0] == '/')
}

// IsPattern reports whether a name holds a wildcard.
func IsPattern(name string) bool { return strings.ContainsAny(name, wildcards) }

// Glob rewrites a shell's pattern for package path.
func Glob(pattern string) string { return strings.ReplaceAll(pattern, "[!", "[^") }

// Covers reports whether all that inner stands for lies within outer.
func Covers(outer, inner string) bool {
	return strings.Count(outer, "/") <= strings.Count(inner, "/") && everyPart(outer, inner, matches)
}

// Overlap reports whether two names may stand for some of the same files.
func Overlap(a, b string) bool { return everyPart(a, b, partsOverlap) }

// everyPart compares two names as far as the shorter one goes.
func everyPart(a, b string, fit func(a, b string) bool) bool {
	for {
		partA, restA, moreA := strings.Cut(a, "/")
		partB, restB, moreB := strings.Cut(b, "/")
		if !fit(partA, partB) {
			return false
		}
		if !moreA || !moreB {
			return true
		}
		a, b = restA, restB
	}
}

// matches skips hidden files as a shell does.
func matches(pattern, part string) bool {
	if pattern == part {
		return true
	}
	hidden := strings.HasPrefix(part, ".") && !strings.HasPrefix(pattern, ".")
	if hidden || !IsPattern(pattern) {
		return false
	}
	fits, _ := path.Match(Glob(pattern), part) // a malformed pattern is plain text to a shell
	return fits
}

// partsOverlap tells two patterns apart only by how they start and end.
func partsOverlap(a, b string) bool {
	if !IsPattern(a) || !IsPattern(b) {
		return matches(a, b) || matches(b, a)
	}
	startA, startB := start(a), start(b)
	endA, endB := end(a), end(b)
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// start is what comes before the first wildcard, and end what comes after the last.
func start(name string) string {
	if !IsPattern(name) {
		return name
	}
	return name[:strings.IndexAny(name, wildcards)]
}

func end(name string) string { return name[strings.LastIndexAny(name, wildcards+"]")+1:] }

// Set is a fixed set of names.
type Set struct {
	sorted []string
	plain  map[string]bool
	// patterns are by what comes before their first wildcard.
	patterns map[string][]string
}

// New makes a set of names, which may repeat.
func New(names []string) *Set {
	s := &Set{sorted: slices.Compact(slices.Sorted(slices.Values(names))), plain: map[string]bool{}}
	s.patterns = map[string][]string{}
	for _, name := range s.sorted {
		if IsPattern(name) {
			s.patterns[start(name)] = append(s.patterns[start(name)], name)
		} else {
			s.plain[name] = true
		}
	}
	return s
}

// Overlapping lists, in order, the members that overlap a name.
func (s *Set) Overlapping(name string) []string {
	if len(s.sorted) == 0 {
		return nil
	}
	prefix := start(name)
	var found []string
	for length := range len(prefix) + 1 {
		found = append(found, s.patterns[prefix[:length]]...)
		endsPart := length == len(name) || name[length] == '/'
		if endsPart && s.plain[prefix[:length]] {
			found = append(found, prefix[:length])
		}
	}
	if !IsPattern(name) {
		prefix += "/"
	}
	first, _ := slices.BinarySearch(s.sorted, prefix)
	for _, member := range s.sorted[first:] {
		if !strings.HasPrefix(member, prefix) {
			break
		}
		found = append(found, member)
	}
	found = slices.DeleteFunc(found, func(member string) bool { return !Overlap(name, member) })
	slices.Sort(found)
	return slices.Compact(found)
}
