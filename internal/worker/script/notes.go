package script

import (
	"fmt"
	"strings"
)

// Part is a kind of piece of a script.
type Part string

// The parts that notes speak of.
const (
	Line          Part = "line"
	Substitution  Part = "substitution"
	PipePart      Part = "pipe"
	BackgroundJob Part = "background"
)

// Note is what a strict script writes when a part of it fails.
type Note struct {
	Status, Line int
	Part         Part
}

func (n Note) String() string {
	switch n.Part {
	case Substitution:
		return fmt.Sprintf("exit status %d from a substitution on line %d", n.Status, n.Line)
	case PipePart:
		return fmt.Sprintf("exit status %d from a part of a pipe on line %d", n.Status, n.Line)
	case BackgroundJob:
		return fmt.Sprintf("exit status %d from a background job on line %d", n.Status, n.Line)
	}
	return fmt.Sprintf("exit status %d on line %d", n.Status, n.Line)
}

// Failure picks from a script's notes the one that explains its end, given its exit status.
// A failed substitution or background job counts whatever that status is.
func Failure(notes string, exit int) (note Note, found bool) {
	for line := range strings.Lines(notes) {
		var next Note
		if _, err := fmt.Sscan(line, &next.Status, &next.Line, &next.Part); err != nil {
			continue
		}
		if next.Part != Line {
			return next, true
		}
		note = next
		found = exit != 0 && next.Status == exit
	}
	return note, found
}
