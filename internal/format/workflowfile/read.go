// Package workflowfile reads and writes Tierwise's own workflow file.
//
// An entry under tasks is a step. A step is decoded once for each combination of its each values,
// and so once when it has none; the flat form is simply a file in which no step has any.
//
// Four types share the work. The decoder holds the whole workflow. For each step, a stepDecoder finds
// the values under each, a taskDecoder builds a task from every combination of them, and a substituter
// replaces the placeholders.
//
// A listing is an output that a step takes its values from. Until a run has made it, the step is pending
// and is left out, and the file is decoded again later.
package workflowfile

import (
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/nameindex"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/filename"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/workflow"
)

const version = 1

var rootKeys = []string{"version", "params", "tasks", "files", "results", "at", "deliver", "machines", "$schema"}

// Limits on what a short file can expand to.
const (
	maxTasks = limit.Tasks
	// maxBytes bounds the names and commands of all tasks together.
	maxBytes = 1 << 30
	// nameBytes is what a name costs in a list, apart from its text.
	nameBytes = 16
	// maxChain bounds the steps that wait, each for a later one, to be expanded.
	maxChain = 10_000
)

// A decoder builds one workflow.
type decoder struct {
	w *workflow.Workflow
	// names says what the name of a file means on the platform.
	names filename.Rules
	// ownFile is where the workflow file itself lies.
	ownFile   string
	params    *paramSet
	steps     []step
	stepIndex map[string]int32
	fileIndex nameindex.Index
	// hasCommands is set when any step has a run. File names are then paths, not labels.
	hasCommands bool
	// hasEach is set when any step has an each.
	hasEach  bool
	size     sizeLimit
	measurer measurer
	// chain names the steps being expanded for the sake of another's from.
	chain []string
	// listingPaths says where each listing that exists can be read, and listingIndex is into w.Listings.
	listingPaths map[string]string
	listingIndex map[string]int
	// earlier is what is known from this run and from earlier ones.
	earlier workflow.Expansion
	// mayHaveLeftovers is set once a glob or an input has named a file that an earlier run may have left.
	mayHaveLeftovers bool
	// condaFiles holds the environment files that have been read, by name. One that is at fault is nil.
	condaFiles map[string]*workflow.Conda
	// hasRemoteGlob is set once a glob has looked, or has had to wait to look, on another site.
	hasRemoteGlob bool
}

// Decode fills in w, whose Path, Dir and Overrides must be set, and records faults in the document.
// It reports whether another expansion could give another workflow.
func Decode(root document.Node, w *workflow.Workflow, names filename.Rules, with workflow.Expansion) (expandable bool) {
	if root.Get("sites").Exists() && !root.Get("tasks").Exists() {
		root.Failf("this is a platform, not a workflow; pass it with -p, and name a file that lists tasks")
		return false
	}
	readable := root.Get("version").CheckVersion(version)
	if !readable {
		return false
	}
	isMap := root.CheckKeys("a workflow, with a tasks key", rootKeys...)
	if !isMap {
		return false
	}
	w.Remote = names.Remote
	d := &decoder{
		w: w, names: names, ownFile: w.DevicePath(filepath.Base(w.Path)), earlier: with,
		listingPaths: map[string]string{}, listingIndex: map[string]int{},
	}
	for _, listing := range with.Listings {
		d.listingPaths[listing.File] = listing.Source
	}
	d.params = declareParams(root.Get(paramsKey))
	d.params.restore(w.Overrides)
	w.Sources = append(w.Sources, w.Overrides.Files...)
	w.Machines = int(root.Get("machines").Quantity(document.ParseMachines))
	d.listSteps(root.Need("tasks", "list the workflow's tasks under it"))
	d.measurer = newMeasurer(d)
	d.checkSize()
	d.decodeFiles(root.Get("files"), root.Get("at"))
	stated := len(w.Files)
	var td taskDecoder
	for i := range d.steps {
		d.expand(&d.steps[i], &td)
	}
	if results := root.Get("results"); results.Kind() == document.Null {
		results.Failf("it has no value; name the results, write [] for none, or remove it")
	} else if results.Exists() {
		td = d.newTaskDecoder(&step{})
		w.Results = td.appendFiles([]string{}, results, true)
	}
	d.dropPending()
	d.resolveAfter()
	if d.hasCommands {
		producers := d.producers()
		d.linkTools(producers)
		d.checkNesting(producers)
		d.checkRemoteFolders(producers)
		d.refuseLeftovers(producers)
		d.requireListings()
	}
	d.warnOfUnused(stated, root.Get("files"), root.Get("at"))
	d.decodeDeliveries(root.Get("deliver"))
	if !d.hasEach && !d.hasCommands {
		d.detachFromText()
	}
	return w.Listings != nil || d.mayHaveLeftovers || d.hasRemoteGlob || filename.UsesRemote(w)
}

// fileName gives the one spelling that a file is known by.
func (d *decoder) fileName(name string) string {
	if !d.hasCommands || name == "" {
		return name
	}
	clean, _ := d.names.Clean(name) // checkedName reports a fault
	return clean
}

// checkedName is fileName for a name that a node gives, at which it records any fault.
func (d *decoder) checkedName(node document.Node, name string) string {
	if !d.hasCommands || name == "" {
		return name
	}
	clean, err := d.names.Clean(name)
	if err != nil {
		node.Failf("%v", err)
	}
	return clean
}

// file returns the entry for a file, adding it if need be. The pointer lasts until the next call.
func (d *decoder) file(name string) *workflow.File {
	i, listed := d.fileIndex.Find(name)
	if !listed {
		d.w.Files = append(d.w.Files, workflow.File{Name: name})
		i = d.fileIndex.Add()
	}
	return &d.w.Files[i]
}

const listedTwice = "this file is listed twice; keep one entry"

func (d *decoder) decodeFiles(sizes, places document.Node) {
	d.fileIndex = nameindex.New(sizes.Len(), func(i int32) string { return d.w.Files[i].Name })
	if sizes.Len() > 0 {
		d.w.Files = make([]workflow.File, 0, sizes.Len())
	}
	if sizes.Kind() != document.Null {
		sizes.Want(document.Map, "a map from file names to sizes")
	}
	for name, size := range sizes.Pairs() {
		f := d.file(d.checkedName(name, d.topLevelName(name)))
		if f.Size != nil {
			name.Failf(listedTwice)
		}
		f.Size = new(size.Quantity(units.ParseBytes))
	}
	for name, sites := range places.Entries("a map from file names to sites") {
		f := d.file(d.checkedName(name, d.topLevelName(name)))
		if f.At != nil {
			name.Failf(listedTwice)
		}
		f.At = sites.Texts("a site's name")
		if sites.Kind() != document.Scalar && sites.Len() == 0 {
			sites.Failf("the file is at no site; name one, or remove the entry")
		}
	}
}

// warnOfUnused points at entries that describe no file of the workflow, as a misspelt name would
// otherwise leave the real file with no size.
func (d *decoder) warnOfUnused(stated int, lists ...document.Node) {
	if stated == 0 || d.size.exceeded || d.w.Pending != nil {
		return
	}
	used := make([]bool, stated)
	unused := stated
	use := func(names []string) {
		for _, name := range names {
			if i, listed := d.fileIndex.Find(name); listed && int(i) < stated && !used[i] {
				used[i] = true
				unused--
			}
		}
	}
	use(d.w.Results)
	for i := range d.w.Tasks {
		t := &d.w.Tasks[i]
		use(t.Inputs)
		use(t.Outputs)
		if t.Command != nil {
			use(t.Command.Tools)
		}
	}
	if unused == 0 {
		return
	}
	for _, list := range lists {
		for name := range list.Pairs() {
			i, listed := d.fileIndex.Find(d.fileName(d.topLevelName(name)))
			if listed && int(i) < stated && !used[i] {
				name.Warnf("no task reads or writes this file; check its spelling")
			}
		}
	}
}
