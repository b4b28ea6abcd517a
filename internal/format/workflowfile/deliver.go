package workflowfile

import (
	"slices"

	"github.com/tierwise/tierwise/internal/format/document"
)

// decodeDeliveries reads the sites on which results must end. The tasks and the results must be known.
func (d *decoder) decodeDeliveries(deliveries document.Node) {
	if !deliveries.Exists() {
		return
	}
	w := d.w
	results := w.Results
	if results == nil {
		results = d.defaultResults()
	}
	isResult := setOf(slices.Concat(results, d.remoteResults()))
	seen := map[string]bool{}
	for key, value := range deliveries.Entries("a map from results to sites") {
		name := d.checkedName(key, d.topLevelName(key))
		site := value.Text("a site's name")
		home, isRemote := w.Remote.Locate(name)
		_, isListing := d.listingIndex[name]
		switch {
		case name == "" || site == "":
		case seen[name]:
			key.Failf(listedTwice)
		case isRemote && home.Site != site:
			value.Failf("by its name the file ends on %q, not on %q; remove the entry, or rename the file",
				home.Site, site)
		case isListing:
			key.Failf("steps take their tasks from this file, so it must end on the device; remove the entry")
		case !isResult[name] && w.Pending == nil:
			key.Failf("this is not a result; check its spelling, or name it under results")
		case !isRemote:
			d.file(name).Deliver = site
		}
		seen[name] = true
	}
}

// defaultResults lists the outputs that are kept and that no task reads.
func (d *decoder) defaultResults() []string {
	read := map[string]bool{}
	for i := range d.w.Tasks {
		for _, name := range d.w.Tasks[i].Inputs {
			read[name] = true
		}
	}
	return d.keptOutputs(func(name string) bool { return !read[name] })
}

// remoteResults lists the outputs that are results because they are named for another site.
func (d *decoder) remoteResults() []string { return d.keptOutputs(d.w.Remote.Has) }

// keptOutputs lists the outputs that pass a test, but for those of temp tasks.
func (d *decoder) keptOutputs(passes func(name string) bool) (names []string) {
	for i := range d.w.Tasks {
		t := &d.w.Tasks[i]
		for _, name := range t.Outputs {
			if !t.Temp && passes(name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
