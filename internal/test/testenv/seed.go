package testenv

import (
	"flag"
	"testing"
)

// SeedProperties makes the test's property checks repeat exactly, unless a seed is given by flag.
func SeedProperties(t testing.TB) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
}
