package model

import (
	"slices"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/ragged"
	"github.com/tierwise/tierwise/workflow"
)

// Bundle is a set of files with the same origin and the same readers. They are always wanted in
// the same places at the same time, so the evaluator moves them as one.
type Bundle struct {
	// Bytes is the sum of the files' sizes, and Largest the greatest.
	Bytes, Largest float64
	// Producer is the task that writes them, or None.
	Producer int32
	// Result bundles must end on the device; Private ones stay out of the store.
	Result, Private bool
	// At lists the places that hold a bundle with no producer at time 0. Nil means everywhere.
	At []int32
}

func (p *Problem) compileBundles() error {
	g := p.Graph
	var errs errlist.List
	var membership ragged.Lists
	type likeness struct {
		producer int32
		readers  uint64
	}
	// firstFile holds one file of each bundle, to confirm what the hash of the readers suggests.
	var firstFile []int32
	latest := make(map[likeness]int32, len(g.Files))
	onDevice := []int32{p.Device}
	for i := range g.Files {
		f, file := &g.Files[i], int32(i)
		b := Bundle{Producer: f.Producer, Result: f.Result && p.Device != None, Private: f.Private}
		if f.At != nil {
			b.At = p.places(f, &errs)
		} else if f.Producer == workflow.None && p.Device != None {
			b.At = onDevice
		}
		key := likeness{producer: f.Producer}
		for _, reader := range g.Readers(file) {
			key.readers = (key.readers + uint64(reader) + 1) * 0x9e3779b97f4a7c15
		}
		bundle, seen := latest[key]
		if !seen || !p.Bundles[bundle].travelsLike(&b) || !slices.Equal(g.Readers(firstFile[bundle]), g.Readers(file)) {
			bundle = int32(len(p.Bundles))
			latest[key] = bundle
			p.Bundles = append(p.Bundles, b)
			firstFile = append(firstFile, file)
			for _, reader := range g.Readers(file) {
				p.Readers.Add(reader)
			}
			p.Readers.End()
		}
		p.Bundles[bundle].Bytes += f.Size
		p.Bundles[bundle].Largest = max(p.Bundles[bundle].Largest, f.Size)
		membership.Add(bundle)
		membership.End()
	}
	p.Files = membership.Invert(len(p.Bundles))
	p.linkBundles()
	return errs.Err()
}

func (b *Bundle) travelsLike(other *Bundle) bool {
	return b.Result == other.Result && b.Private == other.Private && slices.Equal(b.At, other.At)
}

func (p *Problem) places(f *workflow.Node, errs *errlist.List) []int32 {
	var places []int32
	for _, name := range f.At {
		if site := p.SiteIndex(name); site == None || p.Sites[site].IsFunction {
			errs.Add(p.unknownSite(f.Name, name))
		} else {
			places = append(places, site)
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func (p *Problem) linkBundles() {
	var producers ragged.Lists
	for _, b := range p.Bundles {
		if b.Producer != None {
			producers.Add(b.Producer)
		}
		producers.End()
	}
	p.Writes = producers.Invert(p.Tasks())
	p.Reads = p.Readers.Invert(p.Tasks())

	feeds := make([]int32, p.Tasks()) // the last task, plus one, that each task was seen to feed
	for task := range int32(p.Tasks()) {
		for _, bundle := range p.Reads.At(task) {
			if producer := p.Bundles[bundle].Producer; producer != None {
				feeds[producer] = task + 1
			}
		}
		for _, parent := range p.Graph.Parents(task) {
			if feeds[parent] != task+1 {
				p.After.Add(parent)
			}
		}
		p.After.End()
	}
}
