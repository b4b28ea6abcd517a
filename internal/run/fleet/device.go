package fleet

import (
	"context"
	"fmt"

	"github.com/tierwise/tierwise/internal/site/device"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// Import identifies a user's file or folder and makes it available on the device, without copying
// or ever changing it. last is what was seen there before, if anything.
func (f *Fleet) Import(ctx context.Context, path string, last store.Observation) (store.Observation, error) {
	return f.device.Disk().Import(ctx, path, last)
}

// Publish makes content that the device holds appear at path in one step, making parent folders.
// Anything there but what a run has written is set aside. The content stays available on the device
// for as long as path is left alone.
func (f *Fleet) Publish(
	ctx context.Context, content store.Content, path string, written store.Observation,
) (store.Publication, error) {
	done, err := f.device.Disk().Publish(ctx, content, path, written)
	if err != nil {
		return done, fmt.Errorf("writing %s: %w", path, err)
	}
	return done, nil
}

// Recall is Import for a file that has just been identified.
func (f *Fleet) Recall(path string, seen store.Observation) { f.device.Disk().Register(path, seen) }

// DeviceDisk opens the device's files without a fleet.
func DeviceDisk(stateDir string) (*store.View, error) { return device.OpenDisk(deviceDir(stateDir)) }

// Vacate is store.View.ClearStale.
func (f *Fleet) Vacate(
	ctx context.Context, content store.Content, path string, written store.Observation,
) (setAside string, err error) {
	return f.device.Disk().ClearStale(ctx, content, path, written)
}

// Unfinished returns what the device has saved of a failed job's outputs.
func Unfinished(stateDir, job string) []worker.Unfinished {
	return device.Unfinished(deviceDir(stateDir), job)
}
