package cli

import "testing"

func TestOnlyALargeHeapIsCollectedSooner(t *testing.T) {
	for mebibytes, want := range map[uint64]int{0: 100, 100: 100, 600: 24, 10_000: 10} {
		if got := growthPercent(mebibytes << 20); got != want {
			t.Errorf("a heap of %d MiB may grow by %d%%, want %d%%", mebibytes, got, want)
		}
	}
}
