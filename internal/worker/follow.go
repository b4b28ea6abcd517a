package worker

import (
	"context"
	"time"

	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/store"
)

const (
	// followAfter is how long a task runs before its outputs are followed. A shorter one pays only for a timer.
	followAfter = 30 * time.Millisecond
	// The pause between two looks at the outputs doubles for as long as none of them grows.
	shortestFollowPause = 5 * time.Millisecond
	longestFollowPause  = time.Second
)

// followOutputs hashes a job's large outputs while its script writes them. The function that it returns ends
// that, and gives what has been hashed by the outputs' names.
func followOutputs(
	ctx context.Context, names []string, pathOf func(name string) string,
) (stop func() map[string]*store.GrowingFile) {
	ctx, cancel := context.WithCancel(ctx)
	followed := make(chan map[string]*store.GrowingFile, 1)
	timer := time.AfterFunc(followAfter, func() { followed <- follow(ctx, names, pathOf) })
	return func() map[string]*store.GrowingFile {
		cancel()
		if neverBegan := timer.Stop(); neverBegan {
			return nil
		}
		return <-followed
	}
}

func follow(ctx context.Context, names []string, pathOf func(name string) string) map[string]*store.GrowingFile {
	files := make(map[string]*store.GrowingFile, len(names))
	for _, name := range names {
		files[name] = store.NewGrowingFile(pathOf(name))
	}
	interval := shortestFollowPause
	for len(files) > 0 && ctx.Err() == nil {
		began := time.Now()
		grew := false
		for _, file := range files {
			if ctx.Err() == nil {
				grew = file.CatchUp(ctx) || grew
			}
		}
		if grew {
			interval = shortestFollowPause
		} else {
			// Looking in vain must stay cheap, also at thousands of outputs on a network's disk.
			interval = max(min(2*interval, longestFollowPause), 20*time.Since(began))
		}
		_ = pause.For(ctx, interval) // the loop ends with ctx
	}
	return files
}
