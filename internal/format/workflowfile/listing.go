package workflowfile

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tierwise/tierwise/internal/base/pathset"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// locate returns the path at which to read a table or a folder that each names, and whether a task
// writes it. The path is "" if that task has yet to run; the step is then pending.
func (sd *stepDecoder) locate(name string) (at string, listed bool) {
	if !sd.hasCommands {
		return sd.w.DevicePath(name), false
	}
	name = path.Clean(name)
	file := sd.outputHolding(name)
	if file == "" {
		for i := range sd.steps {
			if s := &sd.steps[i]; s.pending && sd.mayWrite(s, name) {
				sd.step.pending = true
				return "", true
			}
		}
		return sd.w.DevicePath(name), false
	}
	sd.listedBy = union(sd.listedBy, []string{file})
	at = sd.addListing(file)
	if at != "" {
		at += name[len(file):]
	}
	return at, true
}

// addListing makes an output one of the step's listings, and returns where it can be read, or "".
func (sd *stepDecoder) addListing(file string) string {
	i, listed := sd.listingIndex[file]
	if !listed {
		i = len(sd.w.Listings)
		sd.listingIndex[file] = len(sd.w.Listings)
		sd.w.Listings = append(sd.w.Listings, workflow.Listing{File: file, Source: sd.listingPaths[file]})
	}
	listing := &sd.w.Listings[i]
	if name := sd.step.name.Raw(); !slices.Contains(listing.Steps, name) {
		listing.Steps = append(listing.Steps, name)
		sd.step.listedBy = append(sd.step.listedBy, file)
	}
	sd.step.pending = sd.step.pending || listing.Source == ""
	return listing.Source
}

// note records that some of an axis's values depend on listings. The axis may be nil.
func (a *axis) note(listings []string, values ...string) {
	if a == nil || listings == nil {
		return
	}
	if a.listedBy == nil {
		a.listedBy = map[string][]string{}
	}
	for _, value := range values {
		a.listedBy[value] = listings
	}
}

// admit reports whether a file that a glob has found on disk counts as a match. It does not if an
// earlier run wrote it for a task that its step no longer has.
func (sd *stepDecoder) admit(name string, a *axis) bool {
	for dir := range sd.w.Remote.Folders(name) {
		if _, listed := sd.listingIndex[dir]; listed {
			a.note([]string{dir}, name)
			return true
		}
	}
	for i := range sd.steps {
		if s := &sd.steps[i]; s.done && s.hasEach && sd.mayWrite(s, name) {
			sd.mayHaveLeftovers = true
			return sd.earlier.Leftover == nil || !sd.earlier.Leftover(name)
		}
	}
	return true
}

// namesWithOtherParams matches the names that a glob's planned matches could have had with other values of
// the parameters. It is nil if no parameter goes into them.
func (d *decoder) namesWithOtherParams(planned map[string]bool) *regexp.Regexp {
	if d.params == nil {
		return nil
	}
	isMatched := func(t workflow.Task) bool {
		return slices.ContainsFunc(t.Outputs, func(name string) bool { return planned[name] })
	}
	var outputs []string
	for i := range d.steps {
		s := &d.steps[i]
		for _, output := range scalars(s.body.Get("outputs")) {
			if d.params.appearIn(output) && slices.ContainsFunc(d.tasksOf(s), isMatched) {
				outputs = append(outputs, d.fileName(output))
			}
		}
	}
	if outputs == nil {
		return nil
	}
	return namesLike(outputs)
}

// isLeftover reports whether a file has one of some names, which may be nil, and an earlier run wrote it.
func (d *decoder) isLeftover(name string, names *regexp.Regexp) bool {
	if names == nil || !names.MatchString(name) {
		return false
	}
	d.mayHaveLeftovers = true
	return d.earlier.Leftover != nil && d.earlier.Leftover(name)
}

func union(a, b []string) []string {
	if len(a) == 0 {
		return slices.Clip(b)
	}
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// outputHolding finds the output that is a file or holds it, or returns "". A later step counts only if
// it names that output without placeholders.
func (d *decoder) outputHolding(name string) string {
	holdsName := func(output string) bool { return pathset.Holds(withoutSlash(output), name) }
	for i := range d.steps {
		s := &d.steps[i]
		if !s.started && slices.ContainsFunc(d.rawOutputs(s), holdsName) {
			d.expandFor(s)
		}
	}
	for i := range d.w.Tasks {
		for _, output := range d.w.Tasks[i].Outputs {
			if holdsName(output) {
				return output
			}
		}
	}
	return ""
}

// plannedMatches lists the outputs of earlier steps that match a glob, whether or not they exist yet.
// An output that is a folder which the glob looks into becomes a listing.
func (sd *stepDecoder) plannedMatches(node document.Node, pattern string, a *axis) (matches []string) {
	if !sd.hasCommands {
		return nil
	}
	parts := strings.Split(withoutSlash(pattern), "/")
	isRemote := sd.w.Remote.Has(pattern)
	leadsInto := func(output string) bool {
		output = withoutSlash(output)
		depth := strings.Count(output, "/") + 1
		if depth >= len(parts) || slices.Contains(parts[:depth], "**") {
			return false
		}
		return globMatches(strings.Join(parts[:depth], "/"), output)
	}
	// A placeholder could stand for anything, so an output that is not yet known is tried as it is written.
	rawMatches := func(output string) bool {
		return globMatches(pattern, output) || leadsInto(output)
	}
	for i := range sd.steps {
		s := &sd.steps[i]
		mayGrow := s != sd.step && (s.pending || s.listedBy != nil)
		couldMatch := mayGrow && slices.ContainsFunc(sd.rawOutputs(s), rawMatches)
		sd.step.pending = sd.step.pending || couldMatch && s.pending
		before := len(matches)
		listings := len(sd.step.listedBy)
		for _, t := range sd.tasksOf(s) {
			for _, output := range t.Outputs {
				switch {
				case sd.w.Remote.Has(output) != isRemote: // a wildcard does not stand for a site
				case globMatches(pattern, output):
					matches = append(matches, output)
					a.note(t.ListedBy, output)
				case !leadsInto(output):
				case isRemote:
					refuseRemoteListing(node, output)
				default:
					sd.addListing(output)
				}
			}
		}
		if len(matches) > before || len(sd.step.listedBy) > listings || couldMatch {
			sd.step.listedBy = union(sd.step.listedBy, s.listedBy)
		}
	}
	return matches
}

func globMatches(pattern, name string) bool {
	hidden := strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(path.Base(pattern), ".")
	matches, _ := doublestar.Match(pattern, name) // the search of the disk reports a bad pattern
	return matches && !hidden
}

// rawOutputs lists a step's outputs, cleaned but with all placeholders but parameters still in them.
func (d *decoder) rawOutputs(s *step) []string {
	outputs := scalars(s.body.Get("outputs"))
	for i, output := range outputs {
		outputs[i] = d.fileName(d.withParams(s, output))
	}
	return outputs
}

// withoutSlash drops the slash that ends a folder in a bucket, so that it compares like any other folder.
func withoutSlash(name string) string { return strings.TrimSuffix(name, "/") }

// scalars lists all the texts in a value, keys aside.
func scalars(top document.Node) (names []string) {
	for _, node := range appendScalars(nil, top) {
		names = append(names, node.Raw())
	}
	return names
}

func appendScalars(found []document.Node, node document.Node) []document.Node {
	switch node.Kind() {
	case document.Scalar:
		found = append(found, node)
	case document.List:
		for item := range node.Items() {
			found = appendScalars(found, item)
		}
	case document.Map:
		for _, value := range node.Pairs() {
			found = appendScalars(found, value)
		}
	}
	return found
}

var quotedPlaceholder = regexp.MustCompile(`\\\{[^{}]*\\\}`)

// mayWrite reports whether one of a step's outputs could be a file, or hold it.
func (d *decoder) mayWrite(s *step, name string) bool {
	if s.writes == nil {
		s.writes = namesLike(d.rawOutputs(s))
	}
	return s.writes.MatchString(name)
}

// namesLike matches what some outputs could be or hold, whatever their placeholders stand for.
func namesLike(outputs []string) *regexp.Regexp {
	choices := []string{`[^\s\S]`}
	for _, output := range outputs {
		literal := regexp.QuoteMeta(strings.ToValidUTF8(withoutSlash(output), ""))
		choices = append(choices, quotedPlaceholder.ReplaceAllString(literal, ".*"))
	}
	return regexp.MustCompile(`(?s)^(` + strings.Join(choices, "|") + `)(/|$)`)
}

// requireListings has the listings brought to the device, where they are read.
func (d *decoder) requireListings() {
	w := d.w
	if w.Listings == nil {
		return
	}
	if w.Results == nil { // spell out the default, so that it can be added to
		w.Results = d.defaultResults()
	}
	wanted := setOf(w.Results)
	for _, listing := range w.Listings {
		if !wanted[listing.File] {
			w.Results = append(w.Results, listing.File)
		}
	}
}
