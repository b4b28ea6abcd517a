package nameindex_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/tierwise/tierwise/internal/base/nameindex"
)

func TestAnIndexAgreesWithAMap(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		count := 1 << rng.IntN(15)
		anyName := func() string { return strconv.Itoa(rng.IntN(2 * count))[1:] }
		var names []string
		index := nameindex.New(rng.IntN(count), func(entry int32) string { return names[entry] })
		firsts := map[string]int32{}
		for entry := range int32(count) {
			asked := anyName()
			want, isKnown := firsts[asked]
			if got, found := index.Find(asked); got != want || found != isKnown {
				t.Fatalf("seed %d: %q is found at %d (%t), want %d (%t)", seed, asked, got, found, want, isKnown)
			}
			name := anyName()
			names = append(names, name)
			if _, isKnown := firsts[name]; !isKnown {
				firsts[name] = entry
			}
			if got := index.Add(); got != firsts[name] {
				t.Fatalf("seed %d: the first %q is %d, want %d", seed, name, got, firsts[name])
			}
		}
	}
}
