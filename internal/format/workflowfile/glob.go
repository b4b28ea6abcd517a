package workflowfile

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tierwise/tierwise/internal/format/document"
)

// globValues lists the matches in order. As in a shell, a wildcard passes over hidden files.
func (sd *stepDecoder) globValues(node document.Node, a *axis) []string {
	written := sd.eachText(node, "a pattern such as raw/*.fits")
	if written == "" {
		return nil
	}
	pattern, err := sd.names.Clean(written)
	if err != nil {
		node.Failf("%v", err)
		return nil
	}
	prepare := sd.searchDevice
	if sd.w.Remote.Has(pattern) {
		prepare = sd.searchSite
	}
	s := prepare(node, pattern)
	if s == nil {
		return nil
	}
	matches := sd.plannedMatches(node, pattern, a)
	if sd.step.pending {
		return nil
	}
	found, err := s.find()
	planned := setOf(matches)
	formerNames := sd.namesWithOtherParams(planned)
	for _, name := range found {
		counts := !planned[name] && sd.admit(name, a) && !sd.isLeftover(name, formerNames)
		if counts {
			matches = append(matches, name)
		}
	}
	notUTF8 := slices.IndexFunc(matches, func(name string) bool { return !utf8.ValidString(name) })
	isEmpty := len(matches) == 0 && sd.step.listedBy == nil
	unknownSite := sd.w.Remote.UnknownSite(pattern)
	switch {
	case err != nil:
		node.Failf("%q cannot be matched: %v", written, err)
	case isEmpty && unknownSite != "":
		node.Failf("%q matches nothing: %s", written, unknownSite)
	case isEmpty && sd.awaitsGlob(): // the steps that are not yet known may write its matches
		sd.step.pending = true
	case isEmpty:
		node.Failf("%q matches nothing in %s; "+
			"correct the pattern, or put this step after the one that writes the files", written, s.folder)
	case notUTF8 >= 0:
		node.Failf("the name %q is not UTF-8; rename the file", matches[notUTF8])
	default:
		slices.Sort(matches)
		return slices.Compact(matches)
	}
	return nil
}

// A search finds the files that exist and match a pattern. It is not made for a step that is pending.
type search struct {
	folder string
	find   func() ([]string, error)
}

func (sd *stepDecoder) searchDevice(_ document.Node, pattern string) *search {
	base, rest := doublestar.SplitPattern(pattern)
	folder, _ := sd.locate(base)
	isLog := logTest(sd.w)
	find := func() (found []string, err error) {
		err = doublestar.GlobWalk(os.DirFS(folder), rest, func(match string, _ fs.DirEntry) error {
			name := path.Join(base, match)
			if isReserved(name) || name == "." || isLog(name) {
				return nil
			}
			found = append(found, name)
			return sd.names.CheckLocal(name)
		}, doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
		return found, err
	}
	return &search{folder, find}
}

// searchSite returns nil after recording a fault.
func (sd *stepDecoder) searchSite(node document.Node, pattern string) *search {
	at, _ := sd.w.Remote.Locate(pattern)
	top, _, _ := strings.Cut(at.Path, "/")
	folder, _ := doublestar.SplitPattern(pattern)
	switch {
	case strings.ContainsAny(top, `*?[{\`):
		node.Failf("%q has a wildcard in its bucket; name one bucket", pattern)
		return nil
	case !doublestar.ValidatePattern(pattern):
		node.Failf("%q cannot be matched: %v", pattern, doublestar.ErrBadPattern)
		return nil
	}
	if output := sd.outputHolding(folder); sd.hasCommands && output != "" {
		refuseRemoteListing(node, output)
		return nil
	}
	sd.hasRemoteGlob = true
	sd.step.pending = sd.step.pending || sd.awaitsGlob()
	find := func() ([]string, error) {
		found, err := sd.earlier.Glob(pattern, false)
		for i := 0; err == nil && i < len(found); i++ {
			err = sd.names.CheckListed(found[i])
		}
		return found, err
	}
	return &search{folder, find}
}

// awaitsGlob reports whether a step is pending because no site can be asked yet.
func (d *decoder) awaitsGlob() bool { return d.hasRemoteGlob && d.earlier.Glob == nil }

func refuseRemoteListing(glob document.Node, output string) {
	glob.Failf("this looks inside %q, which a task writes on another site, and steps take their tasks only "+
		"from outputs on the device; give that output a local name, or name its files one by one", output)
}
