package state

import (
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/store"
)

// succeed records a run in which a task writes some text under a name, from the outputs of some attempts.
func succeed(t *testing.T, s *State, name, text string, published bool, parents ...int64) int64 {
	t.Helper()
	j, err := s.StartRun("w.yaml", "", Progress{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	a := &Attempt{Task: name, FirstOutput: name, Provenance: &Provenance{Outputs: []string{name}, After: parents}}
	if err := j.Begin(a); err != nil {
		t.Fatal(err)
	}
	ref := store.Ref{Hash: store.Hash(strings.Repeat(text, 64)), Size: 1}
	a.State = Done
	a.Outputs = []store.Content{{Ref: ref}}
	if published {
		j.Saw(name, File{Observation: store.Observation{Ref: ref}, Written: true})
	}
	if err := j.End(a, ""); err != nil {
		t.Fatal(err)
	}
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
	return a.ID
}

func TestProvenanceIsKeptWhileAnyAnswerNeedsIt(t *testing.T) {
	s, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	want := func(when string, ids ...int64) {
		t.Helper()
		var kept []int64
		for id := int64(1); id <= ids[len(ids)-1]; id++ {
			a, err := s.Traced(id)
			if err != nil {
				t.Fatal(err)
			}
			if a.Provenance != nil {
				kept = append(kept, id)
			}
		}
		if !slices.Equal(kept, ids) {
			t.Fatalf("%s, the attempts with provenance are %v, want %v", when, kept, ids)
		}
	}
	a1 := succeed(t, s, "a", "1", true)
	b1 := succeed(t, s, "b", "2", true, a1)
	c1 := succeed(t, s, "c", "3", true, b1)
	a2 := succeed(t, s, "a", "4", true)
	b2 := succeed(t, s, "b", "5", true, a2)
	want("while the last result is from the first ones", a1, b1, c1, a2, b2)
	c2 := succeed(t, s, "c", "6", false, b2)
	want("while the old file lies at its name", a1, b1, c1, a2, b2, c2)
	c3 := succeed(t, s, "c", "6", true, b2)
	want("once it is replaced", a2, b2, c3)
	c4 := succeed(t, s, "c", "6", true, b2)
	want("once it is made again alike", a2, b2, c4)
}
