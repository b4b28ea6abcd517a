package checker

import (
	"cmp"
	"fmt"
	"slices"
)

// load is the use of one resource over time.
type load struct {
	name     string
	capacity float64
	changes  []change
}

type change struct{ time, amount float64 }

// add uses an amount over a span, less the slack at either end.
func (l *load) add(start, finish, amount float64) {
	if finish-start > 2*slack && amount > 0 {
		l.changes = append(l.changes, change{start + slack, amount}, change{finish - slack, -amount})
	}
}

func (l *load) check() error {
	slices.SortFunc(l.changes, func(a, b change) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Compare(a.amount, b.amount)
	})
	used := 0.0
	for _, c := range l.changes {
		used += c.amount
		if used > l.capacity*(1+1e-4) {
			at := c.time - slack
			return fmt.Errorf("at %.6g s the plan uses %.6g of %s, which has %.6g", at, used, l.name, l.capacity)
		}
	}
	return nil
}
