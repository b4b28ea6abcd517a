// Package errlist gathers the errors of one input, so that a user sees them together.
package errlist

import (
	"errors"
	"fmt"
)

// maxShown is how many errors are kept; one mistake in an expanded step can repeat a million times.
const maxShown = 20

// List collects errors. The zero value is ready to use.
type List struct {
	kept    []error
	omitted int
}

// Add records err unless it is nil.
func (l *List) Add(err error) {
	switch {
	case err == nil:
	case len(l.kept) < maxShown:
		l.kept = append(l.kept, err)
	default:
		l.omitted++
	}
}

// AddLazily records the error that build returns, calling it only if the error will be shown.
func (l *List) AddLazily(build func() error) {
	if len(l.kept) < maxShown {
		l.Add(build())
	} else {
		l.omitted++
	}
}

// Err returns the errors, one a line, or nil when there are none.
func (l *List) Err() error {
	if l.omitted > 0 {
		return errors.Join(errors.Join(l.kept...), fmt.Errorf("and %d more errors", l.omitted))
	}
	return errors.Join(l.kept...)
}
