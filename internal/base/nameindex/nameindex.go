// Package nameindex finds the entries of a list by name.
//
// A map of a million names takes 54 MB, and nearly every lookup misses the cache twice. This index leaves the names in
// the list, and takes 8 MB.
package nameindex

import (
	"hash/maphash"
	"math/bits"
)

var seed = maphash.MakeSeed()

// Index is a hash table with linear probing. The zero value finds nothing.
type Index struct {
	nameOf func(entry int32) string
	// A slot is 0 if it is free. Otherwise it has an entry plus one in the bits that address the slots, and in the
	// others a part of its name's hash, which saves reading most names that differ.
	slots   []uint32
	entries int
}

// New returns an index for a list whose entries count from 0. It need not grow until there are more than expected.
func New(expected int, nameOf func(entry int32) string) Index {
	return Index{nameOf: nameOf, slots: make([]uint32, 2<<bits.Len(uint(expected)))}
}

// Find returns the first entry of a name.
func (x *Index) Find(name string) (entry int32, found bool) {
	if x.entries == 0 {
		return 0, false
	}
	at, _ := x.probe(name)
	if x.slots[at] == 0 {
		return 0, false
	}
	return x.entryIn(at), true
}

// Add takes in the list's next entry, and returns the first that has its name.
func (x *Index) Add() (first int32) {
	if 2*x.entries >= len(x.slots) {
		x.grow()
	}
	entry := int32(x.entries)
	x.entries++
	at, tag := x.probe(x.nameOf(entry))
	if x.slots[at] == 0 {
		x.slots[at] = tag | uint32(entry+1)
	}
	return x.entryIn(at)
}

func (x *Index) grow() {
	larger := New(x.entries, x.nameOf)
	for range x.entries {
		larger.Add()
	}
	*x = larger
}

func (x *Index) mask() uint32 { return uint32(len(x.slots) - 1) }

func (x *Index) entryIn(slot uint32) int32 { return int32(x.slots[slot]&x.mask()) - 1 }

// probe returns the slot that holds a name, or else the free one that would.
func (x *Index) probe(name string) (at, tag uint32) {
	hash := uint32(maphash.String(seed, name))
	mask := x.mask()
	tag = hash &^ mask
	for at = hash & mask; x.slots[at] != 0; at = (at + 1) & mask {
		if x.slots[at]&^mask == tag && x.nameOf(x.entryIn(at)) == name {
			break
		}
	}
	return at, tag
}
