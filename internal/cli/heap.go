package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by usualGrowth between two collections, but by no more than mostPercent of what is live and no
// less than leastPercent.
const (
	usualGrowth               = 150 << 20
	leastPercent, mostPercent = 10, 100
)

// keepHeapSmall has the collector run sooner once the heap is large. Most of such a heap is the workflow and its
// problem, which live to the end, so Go's default of letting it double would only double the memory that is needed.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" {
		adjustCollector(struct{}{})
	}
}

// adjustCollector runs again after each collection.
func adjustCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), adjustCollector, struct{}{})
}

func growthPercent(live uint64) int {
	return int(max(leastPercent, min(mostPercent, 100*usualGrowth/(live+1))))
}
