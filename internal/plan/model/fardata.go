package model

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/workflow"
)

// A platform that gives the device no `down` makes the line into it look free, and a solver would bring home
// a terabyte to gain one core. The model's figures stay as they are. Instead, solvers are not offered the sites
// for which large files would cross that line, and files take another path wherever there is one.

const (
	// The rule holds once the inputs with remote names pass leastNamed bytes in all, or the inputs that only
	// other sites hold pass leastHeld.
	leastNamed, leastHeld = 64 << 10, 1 << 30
	// The files that are too small for the rule to heed make up at most smallShare of those bytes.
	smallShare = 0.005
	// A task may still come to the device if its inputs there are deviceOutweighs times those that must cross.
	deviceOutweighs = 10
	// unknownSize stands for a size that nothing is known of. It outweighs any that is known.
	unknownSize = 1e15
)

// farData records what the rule has left out.
type farData struct {
	// options and firstOption are the problem's, as they were before.
	options     []Option
	firstOption []int32
	// inputs holds, for each task, a file that keeps it off some site, or None.
	inputs []int32
}

// KeepsWorkNearData reports whether some task is not offered a site because its data lies elsewhere.
func (p *Problem) KeepsWorkNearData() bool { return p.farData != nil }

// Anywhere returns the problem in which each task is offered every site for which it is eligible, however far
// its data lies. Solutions of the one do not fit the other.
func (p *Problem) Anywhere() *Problem {
	if p.farData == nil {
		return p
	}
	q := *p
	q.Options = p.farData.options
	q.firstOption = p.farData.firstOption
	q.farData = nil
	return &q
}

func (p *Problem) explainFarData(task int32) string {
	const format = "%q lies elsewhere and would have to come through %s, whose down is neither stated nor measured; " +
		"state it, run 'tierwise probe', or give this site alone as the task's where"
	file := p.farData.inputs[p.leader(task)]
	return fmt.Sprintf(format, p.Graph.Files[file].Name, p.Sites[p.Device].Name)
}

// leader is the task that stands for all that must share a site with the given one.
func (p *Problem) leader(task int32) int32 {
	if group := p.Group[task]; group != None {
		return p.Groups.At(group)[0]
	}
	return task
}

// keepWorkNearData applies the rule to the options and the paths.
func (c *compiler) keepWorkNearData() {
	if c.Device == None || !math.IsInf(c.Sites[c.Device].Down, 1) {
		return
	}
	named, someUnknown := c.namedBytes()
	held := c.heldBytes()
	if named <= leastNamed && !someUnknown && held <= leastHeld {
		return
	}
	r := &nearness{
		compiler: c,
		paths:    c.findPathTables(c.hasKnownRate),
		small:    smallShare * max(named, held) / float64(len(c.Graph.Files)),
		guessed:  c.guessedFiles(),
		offered:  make([]bool, c.Tasks()*len(c.Sites)),
		inputs:   slices.Repeat([]int32{None}, c.Tasks()),
		near:     make([]bool, len(c.Sites)),
		crossing: make([]float64, len(c.Sites)),
	}
	for task := range int32(c.Tasks()) {
		for _, o := range c.OptionsOf(task) {
			r.sitesOf(task)[o.Site] = true
		}
	}
	for _, task := range c.Graph.Order {
		r.narrow(task)
	}
	r.dropOptions()
	r.preferPaths()
}

// hasKnownRate is false for a hop into the device's machine, unless a link or a cluster's own down gives its rate.
// The sender's up says nothing of the device's line.
func (c *compiler) hasKnownRate(leg Leg) bool {
	to := &c.Sites[leg.To]
	return !to.WorksFromDevice() || !math.IsInf(to.Down, 1) || c.Hop(leg.From, leg.To).Link
}

// namedBytes sums the inputs that have remote names. The remainder of a workflow lists those that have been read
// too, so that what was made from them is treated as it was at the start.
func (c *compiler) namedBytes() (bytes float64, someUnknown bool) {
	g := c.Graph
	for i := range g.Files {
		f := &g.Files[i]
		someUnknown = someUnknown || f.Home != "" && f.Producer == workflow.None && !f.Sized
	}
	for i := range g.Workflow.Files {
		f := &g.Workflow.Files[i]
		if f.Size != nil && c.isNamedInput(f.Name) {
			bytes += *f.Size
			someUnknown = someUnknown || f.Guessed
		}
	}
	return bytes, someUnknown
}

func (c *compiler) isNamedInput(name string) bool {
	if !strings.Contains(name, ":") {
		return false
	}
	_, isRemote := c.Graph.Workflow.Remote.Locate(name)
	file, inGraph := c.Graph.File(name)
	return isRemote && (!inGraph || c.Graph.Files[file].Producer == workflow.None)
}

// heldBytes sums the inputs that the device does not see.
func (c *compiler) heldBytes() (bytes float64) {
	for i := range c.Bundles {
		if b := &c.Bundles[i]; b.At != nil && !slices.ContainsFunc(b.At, c.seenByDevice) {
			bytes += b.Bytes
		}
	}
	return bytes
}

func (c *compiler) seenByDevice(place int32) bool { return c.SameFiles(place, c.Device) }

func (c *compiler) guessedFiles() []bool {
	guessed := make([]bool, len(c.Graph.Files))
	for _, f := range c.Graph.Workflow.Files {
		if file, inGraph := c.Graph.File(f.Name); inGraph {
			guessed[file] = f.Guessed
		}
	}
	return guessed
}

// nearness works out which sites each task is offered.
type nearness struct {
	*compiler
	// paths are those that avoid the line of unknown rate.
	paths pathTables
	// small is the size up to which a file may go anywhere.
	small   float64
	guessed []bool
	// offered is by leader and site, and inputs by leader.
	offered []bool
	inputs  []int32
	// near and crossing are scratch space, by site.
	near     []bool
	crossing []float64
}

func (r *nearness) sitesOf(task int32) []bool {
	return r.offered[int(r.leader(task))*len(r.Sites):][:len(r.Sites)]
}

// narrow leaves a task the sites for which the fewest bytes cross the line. Its parents must have been narrowed.
func (r *nearness) narrow(task int32) {
	clear(r.crossing)
	var fromDevice, heaviest float64
	blamed := None
	for _, bundle := range r.Reads.At(task) {
		b := &r.Bundles[bundle]
		bytes, largest := r.weigh(bundle)
		// A file crosses once for all its readers.
		bytes /= float64(len(r.Readers.At(bundle)))
		switch {
		case bytes == 0:
		case b.At != nil && !slices.ContainsFunc(b.At, func(place int32) bool { return !r.seenByDevice(place) }):
			fromDevice += bytes
		case b.Result && r.seenByDevice(b.Target): // It crosses wherever its readers run.
		default:
			crosses := r.addCrossing(b, bytes)
			if crosses && bytes > heaviest {
				heaviest = bytes
				blamed = largest
			}
		}
	}
	offered := r.sitesOf(task)
	least := math.Inf(1)
	for site, bytes := range r.crossing {
		if offered[site] {
			least = min(least, bytes)
		}
	}
	for site, bytes := range r.crossing {
		if offered[site] && bytes > least+fromDevice/deviceOutweighs {
			offered[site] = false
			r.inputs[r.leader(task)] = blamed
		}
	}
}

// weigh sums the files of a bundle that are not small, and picks the largest.
func (r *nearness) weigh(bundle int32) (bytes float64, largest int32) {
	most := 0.0
	for _, file := range r.Files.At(bundle) {
		f := &r.Graph.Files[file]
		size := f.Size
		mayBeRemote := f.Home != "" || f.Producer != workflow.None
		if mayBeRemote && size == 0 && (!f.Sized || r.guessed[file]) {
			size = unknownSize
		}
		if size > r.small {
			bytes += size
		}
		if size > most {
			most = size
			largest = file
		}
	}
	return bytes, largest
}

// addCrossing charges a bundle's bytes to each site that it cannot reach without the line, and reports whether
// there is one. A bundle that is yet to be made may start from any site that its producer is offered.
func (r *nearness) addCrossing(b *Bundle, bytes float64) (crosses bool) {
	clear(r.near)
	for _, place := range b.At {
		r.spreadFrom(place, b.Private)
	}
	if b.Producer != None {
		for site, offered := range r.sitesOf(b.Producer) {
			if offered {
				r.spreadFrom(r.Sites[site].Place, b.Private)
			}
		}
	}
	for site := range r.Sites {
		if !r.near[r.Sites[site].Place] {
			r.crossing[site] += bytes
			crosses = true
		}
	}
	return crosses
}

// spreadFrom marks as near the places that a file can reach from one without the line.
func (r *nearness) spreadFrom(holder int32, private bool) {
	if r.near[holder] {
		return
	}
	paths := r.paths[tableFor(private)][int(holder)*len(r.Sites):]
	for place := range int32(len(r.Sites)) {
		r.near[place] = r.near[place] || paths[place] != nil || r.SameFiles(holder, place)
	}
}

func (r *nearness) dropOptions() {
	if !slices.ContainsFunc(r.inputs, func(file int32) bool { return file != None }) {
		return
	}
	var options []Option
	firstOption := make([]int32, r.Tasks()+1)
	for task := range int32(r.Tasks()) {
		for _, o := range r.OptionsOf(task) {
			if r.sitesOf(task)[o.Site] {
				options = append(options, o)
			}
		}
		firstOption[task+1] = int32(len(options))
	}
	r.farData = &farData{options: r.Options, firstOption: r.firstOption, inputs: r.inputs}
	r.Options = options
	r.firstOption = firstOption
}

// preferPaths leaves a path over the line only between places that have no other.
func (r *nearness) preferPaths() {
	for table := range r.paths {
		for pair, paths := range r.paths[table] {
			if paths != nil {
				r.network.paths[table][pair] = paths
			}
		}
	}
}
