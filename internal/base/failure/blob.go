package failure

import "errors"

// What can go wrong with a stored file. These too are kept across the wire.
var (
	// ErrMissing means that a store does not hold a blob.
	ErrMissing = As(Missing, errors.New("not in the store"))
	// ErrCorrupt means that bytes do not match the Ref that names them.
	ErrCorrupt = As(Missing, errors.New("content does not match its hash"))
	// ErrOvertaken means that another transfer finished or dropped the partial that this one was
	// adding to.
	ErrOvertaken = errors.New("another transfer of it got ahead")
)
