// Package ragged keeps many short lists of indexes in two flat arrays, which costs a tenth of
// the memory of a slice per list and keeps neighbours together in the cache.
package ragged

// Lists is a sequence of lists. The zero value is empty and ready to use.
type Lists struct {
	ends  []int32
	items []int32
}

// WithRoom returns empty lists that need not grow until they have so many lists or items.
func WithRoom(lists, items int) Lists {
	return Lists{ends: make([]int32, 1, lists+1), items: make([]int32, 0, items)}
}

// Add appends an item to the list being built.
func (l *Lists) Add(item int32) { l.items = append(l.items, item) }

// End closes the list being built and starts the next.
func (l *Lists) End() {
	if l.ends == nil {
		l.ends = []int32{0}
	}
	l.ends = append(l.ends, int32(len(l.items)))
}

// Len is the number of closed lists.
func (l *Lists) Len() int { return max(0, len(l.ends)-1) }

// Total is the number of items in all lists.
func (l *Lists) Total() int { return len(l.items) }

// At returns list i. The caller must not change it.
func (l *Lists) At(i int32) []int32 { return l.items[l.ends[i]:l.ends[i+1]] }

// Invert returns, for each item below n, the lists that hold it, in rising order.
func (l *Lists) Invert(n int) Lists {
	out := Lists{ends: make([]int32, n+1), items: make([]int32, len(l.items))}
	for _, item := range l.items {
		out.ends[item+1]++
	}
	for i := range n {
		out.ends[i+1] += out.ends[i]
	}
	next := append([]int32(nil), out.ends[:n]...)
	for list := range int32(l.Len()) {
		for _, item := range l.At(list) {
			out.items[next[item]] = list
			next[item]++
		}
	}
	return out
}
