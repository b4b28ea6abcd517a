package bound

import (
	"cmp"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/base/ragged"
	"github.com/tierwise/tierwise/internal/plan/model"
)

// The first rows of the program.
const (
	energyRow = iota
	costRow
	uplinkRow
	downlinkRow
	fixedRows
)

// The rows of each window: its work fits its pool, so do its long tasks at any one time,
// and a VM is rented for as long as its work takes.
const (
	loadRow = iota
	countRow
	rentRow
	windowRows
)

// keyTasks is how many of the longest tasks get rows of their own.
const keyTasks = 12

// cuts says which of the many true statements about a plan the relaxation makes.
type cuts struct {
	rows        int
	byPool      ragged.Lists
	windows     []window
	firstWindow []int

	// A chain's tasks run one after another, within the plan's length.
	firstChainRow int
	chainLinks    [][]chainLink
	// A VM that runs a key task stays up until it ends. stay is each task's number among them, or None.
	firstStayRow int
	stay         []int32
	stays        int32

	// uploaded and downloaded are the seconds of the device's link that a remote task alone needs.
	uploaded, downloaded        []float64
	afterUpload, beforeDownload float64
	// A file with several readers leaves the device if any of them is remote.
	firstUploadRow int
	uploads        []upload
	uploadRows     [][]int
}

// window is a pool's time from head after the plan's start until tail before its end.
type window struct {
	pool       int32
	head, tail float64
	row        int
	rents      bool
}

type chainLink struct {
	row         int
	first, last bool
}

func (l chainLink) seconds(f *floor) float64 {
	seconds := f.length
	if l.first {
		seconds += f.head
	}
	if l.last {
		seconds += f.tail
	}
	return seconds
}

type upload struct {
	readers               []int32
	firstRow              int
	seconds, energy, cost float64
}

func (r *relaxation) rented(site int32) bool { return site != model.None && r.Sites[site].Rent > 0 }

func (r *relaxation) stayRow(stay, site int32) int {
	return r.firstStayRow + int(stay)*r.sites + int(site)
}

func (r *relaxation) chooseCuts() {
	r.rows = fixedRows
	r.chooseWindows()
	r.chooseChains()
	r.chooseUploads()
}

// quantiles returns the values below which lie the given shares of a pool's possible work.
func (r *relaxation) quantiles(pool int32, value func(*floor) float64, shares ...float64) []float64 {
	options := slices.SortedFunc(slices.Values(r.byPool.At(pool)), func(a, b int32) int {
		return cmp.Compare(value(&r.options[a]), value(&r.options[b]))
	})
	var all, sum float64
	for _, option := range options {
		all += r.options[option].length
	}
	var values []float64
	for _, option := range options {
		sum += r.options[option].length
		for len(values) < len(shares) && sum >= all*shares[len(values)] {
			values = append(values, value(&r.options[option]))
		}
	}
	return values
}

// chooseWindows cuts each pool's time where much of its work must start or end.
func (r *relaxation) chooseWindows() {
	var pools ragged.Lists
	for task := range int32(r.Tasks()) {
		for _, o := range r.OptionsOf(task) {
			pools.Add(o.Site)
			for supply := range r.Holdings(task, o.Site) {
				pools.Add(r.poolOf(supply))
			}
			pools.End()
		}
	}
	r.byPool = pools.Invert(int(r.pools()))
	for pool := range r.pools() {
		r.firstWindow = append(r.firstWindow, len(r.windows))
		if len(r.byPool.At(pool)) == 0 {
			continue
		}
		heads := r.quantiles(pool, func(f *floor) float64 { return f.head }, 0, 0.3, 0.7)
		tails := r.quantiles(pool, func(f *floor) float64 { return f.tail }, 0, 0.3, 0.7)
		for _, pair := range [][2]int{{0, 0}, {1, 0}, {2, 0}, {1, 1}, {1, 2}, {0, 2}} {
			w := window{pool: pool, head: heads[pair[0]], tail: tails[pair[1]], row: r.rows}
			w.rents = pair[1] == 0 && r.rented(r.siteOf(pool))
			same := func(other window) bool { return other.head == w.head && other.tail == w.tail }
			if !slices.ContainsFunc(r.windows[r.firstWindow[pool]:], same) {
				r.windows = append(r.windows, w)
				r.rows += windowRows
			}
		}
	}
	r.firstWindow = append(r.firstWindow, len(r.windows))
}

// chooseChains takes the longest chain through each key task, and those tasks' stays.
func (r *relaxation) chooseChains() {
	n := r.Tasks()
	least := slices.Repeat([]floor{{head: math.Inf(1), length: math.Inf(1), tail: math.Inf(1)}}, n)
	for task := range int32(n) {
		for option, end := r.OptionRange(task); option < end; option++ {
			l := &least[task]
			f := &r.options[option]
			l.head = min(l.head, f.head)
			l.length = min(l.length, f.length)
			l.tail = min(l.tail, f.tail)
		}
	}
	keys := slices.SortedStableFunc(slices.Values(r.Graph.Order), func(a, b int32) int {
		return cmp.Compare(least[b].length*least[b].span(), least[a].length*least[a].span())
	})[:min(n, keyTasks)]

	untilEnd := func(task int32) float64 { return least[task].head + least[task].length }
	fromStart := func(task int32) float64 { return least[task].length + least[task].tail }
	r.firstChainRow = r.rows
	r.chainLinks = make([][]chainLink, n)
	for _, key := range keys {
		chain := follow(nil, key, r.Graph.Parents, untilEnd)
		slices.Reverse(chain)
		chain = follow(append(chain, key), key, r.Graph.Children, fromStart)
		if len(chain) == 1 || r.chainLinks[key] != nil {
			continue
		}
		for i, task := range chain {
			r.chainLinks[task] = append(r.chainLinks[task], chainLink{r.rows, i == 0, i == len(chain)-1})
		}
		r.rows++
	}

	r.firstStayRow = r.rows
	r.stay = slices.Repeat([]int32{model.None}, n)
	if slices.ContainsFunc(r.Sites, func(s model.Site) bool { return s.Rent > 0 }) {
		for _, key := range keys {
			r.stay[key] = r.stays
			r.stays++
			r.rows += r.sites
		}
	}
}

// follow appends the tasks met by stepping from one, again and again, to its greatest neighbour.
func follow(chain []int32, task int32, neighbours func(int32) []int32, size func(int32) float64) []int32 {
	for len(neighbours(task)) > 0 {
		task = slices.MaxFunc(neighbours(task), func(a, b int32) int { return cmp.Compare(size(a), size(b)) })
		chain = append(chain, task)
	}
	return chain
}

// chooseUploads works out what remote tasks ask of the device's link.
func (r *relaxation) chooseUploads() {
	n := r.Tasks()
	r.uploaded = make([]float64, n)
	r.downloaded = make([]float64, n)
	r.uploadRows = make([][]int, n)
	r.firstUploadRow = r.rows
	r.afterUpload = math.Inf(1)
	r.beforeDownload = math.Inf(1)
	if r.Device == model.None {
		return
	}
	remote := func(task int32, visit func(*floor)) {
		for option, end := r.OptionRange(task); option < end; option++ {
			if !r.withDevice(r.Options[option].Site) {
				visit(&r.options[option])
			}
		}
	}
	var shared []int32
	for bundle := range int32(len(r.Bundles)) {
		b := &r.Bundles[bundle]
		switch {
		case b.Bytes == 0:
		case b.Result && b.Producer != model.None && r.withDevice(b.Target):
			r.downloaded[b.Producer] += b.Bytes / r.in[r.Device]
			remote(b.Producer, func(f *floor) { r.beforeDownload = min(r.beforeDownload, f.head+f.length) })
		case r.onDevice(b):
			for _, reader := range r.Readers.At(bundle) {
				remote(reader, func(f *floor) { r.afterUpload = min(r.afterUpload, f.length+f.tail) })
			}
			if r.sole(bundle) {
				r.uploaded[r.Readers.At(bundle)[0]] += b.Bytes / r.out[r.Device]
			} else if len(r.Readers.At(bundle)) > 0 {
				shared = append(shared, bundle)
			}
		}
	}
	slices.SortStableFunc(shared, func(a, b int32) int { return cmp.Compare(r.Bundles[b].Bytes, r.Bundles[a].Bytes) })
	for _, bundle := range shared {
		b := &r.Bundles[bundle]
		if r.rows-r.firstUploadRow > n || b.Bytes < r.Bundles[shared[0]].Bytes/50 {
			break
		}
		u := upload{
			readers: r.Readers.At(bundle), firstRow: r.rows, seconds: b.Bytes / r.out[r.Device],
			energy: math.Inf(1), cost: math.Inf(1),
		}
		for place := range int32(r.sites) {
			if t := r.fetch(b, place); !r.withDevice(place) {
				u.energy = min(u.energy, t.energy)
				u.cost = min(u.cost, t.cost)
			}
		}
		for _, reader := range u.readers {
			r.uploadRows[reader] = append(r.uploadRows[reader], r.rows)
			r.rows++
		}
		r.uploads = append(r.uploads, u)
	}
}
