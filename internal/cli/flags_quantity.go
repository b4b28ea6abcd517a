package cli

import "time"

// quantity is a flag that takes a number with a unit.
type quantity struct {
	parse func(string) (float64, error)
	text  string
	// value is nil if the flag was not given.
	value *float64
}

func (q *quantity) String() string { return q.text }

func (q *quantity) Type() string { return "quantity" }

func (q *quantity) Set(text string) error {
	value, err := q.parse(text)
	q.text = text
	q.value = &value
	return err
}

// seconds stops at about thirty years, so that a Duration cannot overflow.
func seconds(s float64) time.Duration { return time.Duration(min(s, 1e9) * float64(time.Second)) }
