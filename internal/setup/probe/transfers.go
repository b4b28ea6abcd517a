package probe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

const (
	// A trial file grows until its transfer takes enoughSeconds, within these sizes.
	tinyFile      = 64
	firstFile     = 256 << 10
	largestFile   = 128 << 20
	enoughSeconds = 1.5
)

// trial moves a file of some size, and returns the seconds that each way took.
type trial func(bytes int64) (there, back float64, err error)

// rates finds the fixed time of a transfer, and then the rate of each way, beyond that time.
func rates(try trial, largest int64) (fixed, there, back float64, err error) {
	var fixedBack float64
	fixed, err = median(3, func() (seconds float64, err error) {
		seconds, fixedBack, err = try(tinyFile)
		return seconds, err
	})
	if err != nil {
		return 0, 0, 0, err
	}
	for bytes := min(firstFile, largest); ; {
		there, back, err = try(bytes)
		if err != nil {
			return 0, 0, 0, err
		}
		// Noise in the fixed time must not make a fast way seem endless.
		there = max(there-fixed, there/2)
		back = max(back-fixedBack, back/2)
		slower := max(there, back)
		if slower >= enoughSeconds || bytes >= largest {
			return fixed, float64(bytes) / there, float64(bytes) / back, nil
		}
		bytes = min(largest, int64(float64(bytes)*min(16, 1.3*enoughSeconds/slower)))
	}
}

func (pr *prober) move(ctx context.Context, ref store.Ref, from, to string) (seconds float64, err error) {
	began := time.Now()
	moved, err := pr.fleet.Move(ctx, ref, from, to)
	if err == nil && moved.Relayed {
		err = errRelayed
	}
	return time.Since(began).Seconds(), err
}

var errRelayed = errors.New("the sites cannot reach each other")

// measureLine times files from the device to a VM or the store, and back.
func (pr *prober) measureLine(ctx context.Context, spec *platform.Site, found *Site) error {
	roundTrip := func(bytes int64) (there, back float64, err error) { return pr.roundTrip(ctx, spec, bytes) }
	fixed, up, down, err := rates(roundTrip, largestFile)
	if err != nil {
		return err
	}
	found.Latency = new(max(0, fixed-pr.device.Latency))
	pr.Lines = append(pr.Lines, Line{pr.device.Name, spec.Name, up}, Line{spec.Name, pr.device.Name, down})
	return nil
}

// roundTrip sends a new file to a site and fetches it again. The file is random, so that nothing on
// the way can compress or cache it.
func (pr *prober) roundTrip(ctx context.Context, spec *platform.Site, bytes int64) (there, back float64, err error) {
	move := func(ref store.Ref, from, to string) (seconds float64, err error) {
		period, metered := meter(func() { seconds, err = pr.move(ctx, ref, from, to) })
		// With a stand-in, the meter would count the stand-in's work, and no network.
		if metered && err == nil && !spec.Reach.Local {
			pr.transfers = append(pr.transfers, period)
		}
		return seconds, err
	}
	file, err := os.CreateTemp(pr.dir, "trial")
	if err != nil {
		return 0, 0, err
	}
	_, err = io.CopyN(file, rand.Reader, bytes)
	if err := errors.Join(err, file.Close()); err != nil {
		return 0, 0, err
	}
	time.Sleep(30 * time.Millisecond) // A file that has only just changed would be hashed again on its way.
	seen, err := pr.fleet.Import(ctx, workflow.Location{Path: file.Name()}, store.Observation{})
	if err != nil {
		return 0, 0, err
	}
	there, err = move(seen.Ref, pr.device.Name, spec.Name)
	// The device must lose its copy, or there would be nothing to fetch.
	if err := errors.Join(err, os.Remove(file.Name())); err != nil {
		return 0, 0, err
	}
	back, err = move(seen.Ref, spec.Name, pr.device.Name)
	return there, back, err
}

// makeRandomFile makes a random file on a site. overhead is the time that the job took beyond its script.
func (pr *prober) makeRandomFile(
	ctx context.Context, spec *platform.Site, bytes int64,
) (_ store.Content, overhead float64, err error) {
	job := worker.Job{Script: fmt.Sprintf("head -c %d /dev/urandom >noise", bytes), Outputs: []string{"noise"}}
	result, seconds, err := pr.run(ctx, spec, job)
	if err != nil {
		return store.Content{}, 0, err
	}
	return result.Outputs[0], seconds - result.Elapsed.Seconds(), nil
}

// measureStaging times a function's writing to the store, and its reading.
func (pr *prober) measureStaging(ctx context.Context, spec *platform.Site, found *Site) error {
	writeAndRead := func(bytes int64) (there, back float64, err error) {
		content, there, err := pr.makeRandomFile(ctx, spec, bytes)
		if err != nil {
			return 0, 0, err
		}
		read := worker.Job{Script: ":", Inputs: []worker.File{{Path: "noise", Content: content}}}
		_, back, err = pr.run(ctx, spec, read)
		return there, back, err
	}
	fixed, up, down, err := rates(writeAndRead, int64(min(largestFile, spec.Disk/4, spec.Memory/4)))
	if err != nil {
		return err
	}
	bucket := pr.platform.Only(platform.Store).Name
	found.Latency = new(max(0, fixed-*found.Startup))
	pr.Lines = append(pr.Lines, Line{spec.Name, bucket, up}, Line{bucket, spec.Name, down})
	return nil
}

// measurePeers times each VM's way to the next direct VM, or else to the store. That shows a rate
// of its own where the device's link hid it. A pair that cannot meet is passed over.
func (pr *prober) measurePeers(ctx context.Context, up []*platform.Site) {
	measured := slices.DeleteFunc(slices.Clone(up), func(s *platform.Site) bool {
		return !slices.ContainsFunc(pr.Lines, func(l Line) bool { return l.From == s.Name })
	})
	for i, from := range measured {
		others := slices.Concat(measured[i+1:], measured[:i])
		peer := slices.IndexFunc(others, func(s *platform.Site) bool { return s.Direct && from.Direct })
		if peer < 0 {
			peer = slices.IndexFunc(others, (*platform.Site).IsStore)
		}
		if !from.MovesFiles() || peer < 0 || ctx.Err() != nil {
			continue
		}
		to := others[peer].Name
		pr.Progress(fmt.Sprintf("measuring %s to %s", from.Name, to))
		_, rate, _, err := rates(func(bytes int64) (there, back float64, err error) {
			content, _, err := pr.makeRandomFile(ctx, from, bytes)
			if err != nil {
				return 0, 0, err
			}
			there, err = pr.move(ctx, content.Ref, from.Name, to)
			return there, there, err
		}, largestFile)
		if err != nil {
			pr.Progress(fmt.Sprintf("%s to %s was not measured: %v", from.Name, to, err))
			continue
		}
		pr.Lines = append(pr.Lines, Line{from.Name, to, rate})
	}
}
