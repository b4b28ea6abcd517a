package bound

import (
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// floor is the least that holds for an option in any plan that takes it.
type floor struct {
	// head is the time before it starts, length its own, and tail the time after it ends.
	head, length, tail float64
	// energy and cost include the hops that are its task's alone.
	energy, cost float64
}

func (f *floor) span() float64 { return f.head + f.length + f.tail }

// floors is a problem with the least time before and after each task, at each place.
type floors struct {
	*model.Problem
	network
	// heads and tails have a row for each task. That has a column for each place, or one for them all.
	heads, tails []float64
	columns      int
	// ruledOut, unless nil, marks the options that do not count.
	ruledOut []bool
}

// maxCells bounds the tasks × places that are told apart. Past it, a chain of tasks counts without its hops.
const maxCells = 2_000_000

func newFloors(p *model.Problem, maxCells int) *floors {
	f := &floors{Problem: p, network: newNetwork(p), columns: len(p.Sites)}
	if p.Tasks()*f.sites > maxCells {
		f.columns = 1
	}
	f.heads = make([]float64, p.Tasks()*f.columns)
	f.tails = make([]float64, p.Tasks()*f.columns)
	f.findHeads()
	f.findTails()
	return f
}

func (f *floors) possible(option int32) bool { return f.ruledOut == nil || !f.ruledOut[option] }

func (f *floors) row(table []float64, task int32) []float64 {
	return table[int(task)*f.columns:][:f.columns]
}

func (f *floors) cell(table []float64, task, place int32) float64 {
	return f.row(table, task)[min(int(place), f.columns-1)]
}

func (f *floors) tellsPlacesApart() bool { return f.columns == f.sites }

// times gives an option's head and length. A warm call still follows a cold start on its instance.
func (f *floors) times(task int32, o *model.Option) (head, length float64) {
	s := &f.Sites[o.Site]
	head = max(f.cell(f.heads, task, s.Place), s.Boot)
	if s.KeepWarm == 0 {
		return head, o.Seconds + s.ColdStart
	}
	return max(head, s.ColdStart), o.Seconds
}

// withDevice reports whether a site has the device's files, so that it needs none of the device's link.
func (f *floors) withDevice(site int32) bool {
	return f.Device != model.None && f.SameFiles(site, f.Device)
}

// onDevice reports whether a bundle is supplied, and only on the device's file system.
func (f *floors) onDevice(b *model.Bundle) bool { return len(b.At) == 1 && f.withDevice(b.At[0]) }

// reached is a time at a place.
type reached struct {
	place int32
	time  float64
}

// optionTime works out a time from an option, its head and its length.
type optionTime func(o *model.Option, head, length float64) float64

// byPlace lists, for each place that a task can use, the least of time over its options there.
func (f *floors) byPlace(list []reached, task int32, time optionTime) ([]reached, float64) {
	list = list[:0]
	least := math.Inf(1)
	options := f.OptionsOf(task)
	first, _ := f.OptionRange(task)
	for i := range options {
		if !f.possible(first + int32(i)) {
			continue
		}
		head, length := f.times(task, &options[i])
		next := reached{f.Sites[options[i].Site].Place, time(&options[i], head, length)}
		if last := len(list) - 1; last >= 0 && list[last].place == next.place {
			list[last].time = min(list[last].time, next.time)
		} else {
			list = append(list, next)
		}
		least = min(least, next.time)
	}
	return list, least
}

func raise(row []float64, to float64) {
	for i := range row {
		row[i] = max(row[i], to)
	}
}

func (f *floors) findHeads() {
	var ends []reached
	arrivals := make([]float64, f.sites)
	for _, task := range f.Graph.Order {
		if f.tellsPlacesApart() {
			f.addSupplied(task)
		}
		var soonest float64
		ends, soonest = f.byPlace(ends, task, func(_ *model.Option, head, length float64) float64 {
			return head + length
		})
		for _, child := range f.Graph.Children(task) {
			raise(f.row(f.heads, child), soonest)
		}
		if f.pathFloors == nil || !f.tellsPlacesApart() {
			continue
		}
		for _, bundle := range f.Writes.At(task) {
			for place := range arrivals {
				arrivals[place] = math.Inf(1)
				for _, end := range ends {
					if end.time < arrivals[place] {
						delay := f.delay(&f.Bundles[bundle], end.place, int32(place))
						arrivals[place] = min(arrivals[place], end.time+delay)
					}
				}
			}
			for _, reader := range f.Readers.At(bundle) {
				heads := f.row(f.heads, reader)
				for place := range heads {
					heads[place] = max(heads[place], arrivals[place])
				}
			}
		}
	}
}

// addSupplied raises a task's heads for the inputs that no task makes.
func (f *floors) addSupplied(task int32) {
	heads := f.row(f.heads, task)
	uploaded := 0.0
	for _, bundle := range f.Reads.At(task) {
		b := &f.Bundles[bundle]
		if b.At == nil {
			continue
		}
		if f.onDevice(b) {
			uploaded += b.Bytes
		}
		for place := range heads {
			heads[place] = max(heads[place], f.fetch(b, int32(place)).latency)
			if uploaded > 0 && !f.withDevice(int32(place)) {
				heads[place] = max(heads[place], uploaded/f.out[f.Device])
			}
		}
	}
}

func (f *floors) findTails() {
	var rests []reached
	for _, task := range slices.Backward(f.Graph.Order) {
		tails := f.row(f.tails, task)
		for _, bundle := range f.Writes.At(task) {
			b := &f.Bundles[bundle]
			for place := 0; place < f.sites && b.Result && f.tellsPlacesApart(); place++ {
				tails[place] = max(tails[place], f.delay(b, int32(place), b.Target))
			}
		}
		var shortest float64
		rests, shortest = f.byPlace(rests, task, func(o *model.Option, _, length float64) float64 {
			return length + f.cell(f.tails, task, f.Sites[o.Site].Place)
		})
		for _, parent := range f.Graph.Parents(task) {
			raise(f.row(f.tails, parent), shortest)
		}
		if f.pathFloors == nil || !f.tellsPlacesApart() {
			continue
		}
		for _, bundle := range f.Reads.At(task) {
			b := &f.Bundles[bundle]
			if b.Producer == model.None {
				continue
			}
			before := f.row(f.tails, b.Producer)
			for place := range before {
				least := math.Inf(1)
				for _, rest := range rests {
					if rest.time < least {
						least = min(least, rest.time+f.delay(b, int32(place), rest.place))
					}
				}
				before[place] = max(before[place], least)
			}
		}
	}
}

// of returns the floor of one of a task's options.
func (f *floors) of(task int32, o *model.Option) floor {
	s := &f.Sites[o.Site]
	fl := floor{tail: f.cell(f.tails, task, s.Place), energy: o.Energy, cost: o.Cost}
	fl.head, fl.length = f.times(task, o)
	if s.KeepWarm == 0 {
		fl.cost += s.ColdCost
	}
	for _, bundle := range f.Writes.At(task) {
		if b := &f.Bundles[bundle]; b.Result {
			t := f.pathFloor(s.Place, b.Target)
			fl.energy += t.energy * b.Bytes
			fl.cost += t.cost * b.Bytes
		}
	}
	for _, bundle := range f.Reads.At(task) {
		b := &f.Bundles[bundle]
		if f.sole(bundle) {
			t := f.fetch(b, s.Place)
			fl.energy += t.energy
			fl.cost += t.cost
		}
		// Under per-task accounting, only an input made on the task's own VM is free.
		if o.Site != f.Device && (s.CallBased || b.Producer == model.None) {
			fl.energy += f.SendEnergy * b.Bytes
		}
	}
	return fl
}

// sole reports whether a bundle is supplied and has one reader, whose choice alone decides where it goes.
func (f *floors) sole(bundle int32) bool {
	return f.Bundles[bundle].At != nil && len(f.Readers.At(bundle)) == 1
}
