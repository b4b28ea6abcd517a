package workflowfile

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// source returns where a table or a folder that each names is to be read. It is "" for one that a
// task has yet to write; the step is then pending.
func (sc *scope) source(name string) (at string, listed bool) {
	if !sc.commands {
		return sc.w.DevicePath(name), false
	}
	name = path.Clean(name)
	file := sc.outputHolding(name)
	if file == "" {
		for i := range sc.steps {
			if s := &sc.steps[i]; s.pending && s.mayWrite(name) {
				sc.step.pending = true
				return "", true
			}
		}
		return sc.w.DevicePath(name), false
	}
	sc.listedBy = union(sc.listedBy, []string{file})
	at = sc.list(file)
	if at != "" {
		at += name[len(file):]
	}
	return at, true
}

// list makes an output one of the step's listings, and returns its source.
func (sc *scope) list(file string) string {
	i, listed := sc.listed[file]
	if !listed {
		i = len(sc.w.Listings)
		sc.listed[file] = len(sc.w.Listings)
		sc.w.Listings = append(sc.w.Listings, workflow.Listing{File: file, Source: sc.sources[file]})
	}
	listing := &sc.w.Listings[i]
	if name := sc.step.name.Raw(); !slices.Contains(listing.Steps, name) {
		listing.Steps = append(listing.Steps, name)
		sc.step.listedBy = append(sc.step.listedBy, file)
	}
	sc.step.pending = sc.step.pending || listing.Source == ""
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

// admit reports whether a file that a glob has found on disk is to count. One that a step above
// wrote for a value that it no longer has does not.
func (sc *scope) admit(name string, a *axis) bool {
	for dir := path.Dir(name); dir != path.Dir(dir); dir = path.Dir(dir) {
		if _, listed := sc.listed[dir]; listed {
			a.note([]string{dir}, name)
			return true
		}
	}
	for i := range sc.steps {
		if s := &sc.steps[i]; s.done && s.hasEach && s.mayWrite(name) {
			sc.doubtful = true
			return sc.earlier.Leftover == nil || !sc.earlier.Leftover(name)
		}
	}
	return true
}

func union(a, b []string) []string {
	if len(a) == 0 {
		return slices.Clip(b)
	}
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// holds reports whether a file is an output, or lies within it.
func holds(output, name string) bool {
	rest, starts := strings.CutPrefix(name, output)
	return starts && (rest == "" || rest[0] == '/')
}

// outputHolding finds the output that is or holds a file: of an earlier step, or of a later one
// that spells it out.
func (d *decoder) outputHolding(name string) string {
	for i := range d.steps {
		s := &d.steps[i]
		if !s.started && slices.ContainsFunc(s.rawOutputs(), func(output string) bool { return holds(path.Clean(output), name) }) {
			d.expandFor(s)
		}
	}
	for i := range d.w.Tasks {
		if j := slices.IndexFunc(d.w.Tasks[i].Outputs, func(output string) bool { return holds(output, name) }); j >= 0 {
			return d.w.Tasks[i].Outputs[j]
		}
	}
	return ""
}

// plannedMatches lists the outputs of earlier steps that match a glob, whether or not they exist yet.
// Those that it leads into become listings.
func (sc *scope) plannedMatches(pattern string, a *axis) (matches []string) {
	if !sc.commands {
		return nil
	}
	parts := strings.Split(pattern, "/")
	leadsInto := func(output string) bool {
		depth := strings.Count(output, "/") + 1
		return depth < len(parts) && !slices.Contains(parts[:depth], "**") && globMatches(path.Join(parts[:depth]...), output)
	}
	for i := range sc.steps {
		s := &sc.steps[i]
		// A placeholder stands for anything, so what a pending step will write is tried as it is spelt.
		couldMatch := (s.pending || s.listedBy != nil) && s != sc.step && slices.ContainsFunc(s.rawOutputs(), func(output string) bool {
			return globMatches(pattern, path.Clean(output)) || leadsInto(path.Clean(output))
		})
		sc.step.pending = sc.step.pending || couldMatch && s.pending
		before := len(matches)
		listings := len(sc.step.listedBy)
		for _, t := range sc.tasksOf(s) {
			for _, output := range t.Outputs {
				if globMatches(pattern, output) {
					matches = append(matches, output)
					a.note(t.ListedBy, output)
				} else if leadsInto(output) {
					sc.list(output)
				}
			}
		}
		if len(matches) > before || len(sc.step.listedBy) > listings || couldMatch {
			sc.step.listedBy = union(sc.step.listedBy, s.listedBy)
		}
	}
	return matches
}

func globMatches(pattern, name string) bool {
	hidden := strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(path.Base(pattern), ".")
	matches, _ := doublestar.Match(pattern, name) // the search of the disk reports a bad pattern
	return matches && !hidden
}

// rawOutputs lists a step's outputs as they are written, placeholders and all.
func (s *step) rawOutputs() []string { return scalars(s.body.Get("outputs")) }

// scalars lists all the texts in a value, keys aside.
func scalars(top document.Node) (names []string) {
	var add func(node document.Node)
	add = func(node document.Node) {
		switch node.Kind() {
		case document.Scalar:
			names = append(names, node.Raw())
		case document.List:
			for item := range node.Items() {
				add(item)
			}
		case document.Map:
			for _, value := range node.Pairs() {
				add(value)
			}
		}
	}
	add(top)
	return names
}

var quotedPlaceholder = regexp.MustCompile(`\\\{[^{}]*\\\}`)

// mayWrite reports whether one of a step's outputs could be a file, or hold it.
func (s *step) mayWrite(name string) bool {
	if s.writes == nil {
		choices := []string{`[^\s\S]`}
		for _, output := range s.rawOutputs() {
			choices = append(choices, quotedPlaceholder.ReplaceAllString(regexp.QuoteMeta(strings.ToValidUTF8(path.Clean(output), "")), ".*"))
		}
		s.writes = regexp.MustCompile(`(?s)^(` + strings.Join(choices, "|") + `)(/|$)`)
	}
	return s.writes.MatchString(name)
}

// dropPending leaves out the steps that wait for a listing, and all that depend on those.
func (d *decoder) dropPending() {
	if !slices.ContainsFunc(d.steps, func(s step) bool { return s.pending }) {
		return
	}
	made := map[string]*step{}
	for i := range d.steps {
		for _, t := range d.tasksOf(&d.steps[i]) {
			for _, output := range t.Outputs {
				made[output] = &d.steps[i]
			}
		}
	}
	for grown := true; grown; {
		grown = false
		var earlier []*step
		for i := range d.steps {
			s := &d.steps[i]
			if !s.pending && slices.ContainsFunc(d.tasksOf(s), func(t workflow.Task) bool { return d.waits(&t, made, earlier) }) {
				s.pending, grown = true, true
			}
			if s.pending {
				earlier = append(earlier, s)
			}
		}
	}
	d.keepSettled(made)
}

// waits reports whether a task depends on a pending step. earlier are those that stand before its own.
func (d *decoder) waits(t *workflow.Task, made map[string]*step, earlier []*step) bool {
	namesPending := func(id string) bool {
		name, _, _ := strings.Cut(id, "[")
		return slices.ContainsFunc([]*step{d.findStep(id), d.findStep(name)}, func(s *step) bool { return s != nil && s.pending })
	}
	awaited := func(name string) bool {
		if maker := made[name]; maker != nil {
			return maker.pending
		}
		return slices.ContainsFunc(earlier, func(s *step) bool { return s.mayWrite(name) })
	}
	return slices.ContainsFunc(t.After, namesPending) || namesPending(t.SameSiteAs) || slices.ContainsFunc(t.Inputs, awaited) ||
		slices.ContainsFunc(t.ListedBy, awaited) || t.Command != nil && slices.ContainsFunc(t.Command.Tools, awaited)
}

func (d *decoder) keepSettled(made map[string]*step) {
	w := d.w
	var kept []workflow.Task
	for i := range d.steps {
		s := &d.steps[i]
		if s.pending {
			s.count, w.Pending = 0, append(w.Pending, s.name.Raw())
		}
		tasks := d.tasksOf(s)
		s.first = int32(len(kept))
		kept = append(kept, tasks...)
	}
	absent := func(name string) bool { return made[name] == nil || made[name].pending }
	w.Tasks, w.Listings = kept, slices.DeleteFunc(w.Listings, func(l workflow.Listing) bool { return absent(l.File) })
	// Which outputs no task reads is not yet known, so by default none is fetched.
	w.Results = append([]string{}, slices.DeleteFunc(w.Results, absent)...)
	if !slices.ContainsFunc(w.Listings, func(l workflow.Listing) bool { return l.Source == "" }) {
		d.findStep(w.Pending[0]).name.Failf("it takes its tasks from a file whose own task waits for this step; break that cycle")
	}
}

// requireListings has the listings brought to the device, where they are read.
func (d *decoder) requireListings() {
	w := d.w
	if w.Results == nil && w.Listings != nil {
		read := map[string]bool{}
		for i := range w.Tasks {
			for _, name := range w.Tasks[i].Inputs {
				read[name] = true
			}
		}
		for i := range w.Tasks {
			w.Results = append(w.Results, slices.DeleteFunc(slices.Clone(w.Tasks[i].Outputs), func(name string) bool { return read[name] })...)
		}
	}
	wanted := map[string]bool{}
	for i := 0; w.Listings != nil && i < len(w.Results); i++ {
		wanted[w.Results[i]] = true
	}
	for _, listing := range w.Listings {
		if !wanted[listing.File] {
			w.Results = append(w.Results, listing.File)
		}
	}
}
