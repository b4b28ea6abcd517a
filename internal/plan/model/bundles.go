package model

import (
	"fmt"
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
	// Target is the place on which a result must end, and None for any other bundle.
	Target int32
	// Result bundles have a Target; Private ones stay out of the store.
	Result, Private bool
	// At lists the places that hold a bundle with no producer at time 0. Nil means everywhere.
	At []int32
}

func (c *compiler) compileBundles() error {
	g := c.Graph
	var errs errlist.List
	membership := ragged.WithRoom(len(g.Files), len(g.Files))
	c.Bundles = make([]Bundle, 0, len(g.Files))
	c.Readers = ragged.WithRoom(len(g.Files), len(g.Files))
	type bundleKey struct {
		producer int32
		readers  uint64
	}
	// firstFile holds one file of each bundle, to confirm what the hash of the readers suggests.
	firstFile := make([]int32, 0, len(g.Files))
	latest := map[bundleKey]int32{}
	onDevice := []int32{c.Device}
	for i := range g.Files {
		f := &g.Files[i]
		file := int32(i)
		b := Bundle{Producer: f.Producer, Target: c.target(f), Private: f.Private}
		b.Result = b.Target != None
		errs.Add(c.checkTarget(f))
		if f.At != nil {
			b.At = c.places(f, &errs)
		} else if f.Producer == workflow.None && c.Device != None {
			b.At = onDevice
		}
		key := bundleKey{producer: f.Producer}
		for _, reader := range g.Readers(file) {
			key.readers = (key.readers + uint64(reader) + 1) * 0x9e3779b97f4a7c15
		}
		bundle, seen := latest[key]
		alike := seen && c.Bundles[bundle].travelsLike(&b)
		if !alike || !slices.Equal(g.Readers(firstFile[bundle]), g.Readers(file)) {
			bundle = int32(len(c.Bundles))
			if f.Producer == workflow.None || len(g.Outputs(f.Producer)) > 1 { // else no file can join it
				latest[key] = bundle
			}
			c.Bundles = append(c.Bundles, b)
			firstFile = append(firstFile, file)
			for _, reader := range g.Readers(file) {
				c.Readers.Add(reader)
			}
			c.Readers.End()
		}
		c.Bundles[bundle].Bytes += f.Size
		c.Bundles[bundle].Largest = max(c.Bundles[bundle].Largest, f.Size)
		membership.Add(bundle)
		membership.End()
	}
	c.Files = membership.Invert(len(c.Bundles))
	c.linkBundles()
	return errs.Err()
}

func (b *Bundle) travelsLike(other *Bundle) bool {
	return b.Target == other.Target && b.Private == other.Private && slices.Equal(b.At, other.At)
}

// target is the place on which a file must end, or None.
func (c *compiler) target(f *workflow.Node) int32 {
	switch {
	case !f.Result:
		return None
	case f.Deliver == "":
		return c.Device
	}
	return c.SiteIndex(f.Deliver)
}

// checkTarget refuses a result that is to end where it cannot.
func (c *compiler) checkTarget(f *workflow.Node) error {
	if !f.Result || f.Deliver == "" {
		return nil
	}
	var cause string
	switch target := c.Platform.Site(f.Deliver); {
	case target == nil && c.Platform.Pool(f.Deliver) != nil:
		cause = c.poolCause(f.Deliver)
	case target == nil:
		cause = "the platform has no such site; name a vm or the store"
	case !target.KeepsFiles():
		cause = "a function keeps no files; name a vm or the store"
	case f.Private && !target.KeepsPrivate():
		cause = "a private file must stay out of the store; name a vm, or remove private from the tasks that use it"
	default:
		return nil
	}
	return c.Graph.Workflow.Fault(nil, fmt.Sprintf("deliver: %q is to end on %q, but %s", f.Name, f.Deliver, cause))
}

func (c *compiler) poolCause(pool string) string {
	return fmt.Sprintf("that is a pool; name one of its VMs, such as %q", c.Platform.Pool(pool)[0].Name)
}

// places finds the sites that hold a supplied file at the start.
func (c *compiler) places(f *workflow.Node, errs *errlist.List) []int32 {
	var places []int32
	for _, name := range f.At {
		if site := c.SiteIndex(name); site == None && c.Platform.Pool(name) != nil {
			const cause = "at: %q is said to be at %q, but %s"
			errs.Add(c.Graph.Workflow.Fault(nil, fmt.Sprintf(cause, f.Name, name, c.poolCause(name))))
		} else if site == None || !c.Sites[site].KeepsFiles() {
			const cause = "at: %q is said to be at %q, but the platform has no device, vm or store of that name"
			errs.Add(c.Graph.Workflow.Fault(nil, fmt.Sprintf(cause, f.Name, name)))
		} else {
			places = append(places, site)
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// linkBundles fills in Writes, Reads, After and the list of supplied bundles.
func (c *compiler) linkBundles() {
	producers := ragged.WithRoom(len(c.Bundles), len(c.Bundles))
	for i := range c.Bundles {
		if producer := c.Bundles[i].Producer; producer != None {
			producers.Add(producer)
		} else {
			c.supplied = append(c.supplied, int32(i))
		}
		producers.End()
	}
	c.Writes = producers.Invert(c.Tasks())
	c.Reads = c.Readers.Invert(c.Tasks())

	c.After = ragged.WithRoom(c.Tasks(), 0)
	feeds := make([]int32, c.Tasks()) // the last task, plus one, that each task was seen to feed
	for task := range int32(c.Tasks()) {
		for _, bundle := range c.Reads.At(task) {
			if producer := c.Bundles[bundle].Producer; producer != None {
				feeds[producer] = task + 1
			}
		}
		for _, parent := range c.Graph.Parents(task) {
			if feeds[parent] != task+1 {
				c.After.Add(parent)
			}
		}
		c.After.End()
	}
}
