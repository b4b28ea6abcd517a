package store

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// Observation is what one of the user's files or folders held when it was last looked at.
type Observation struct {
	Ref
	Mode fs.FileMode
	// Stamp is a hash of the metadata. While it stays the same, the content need not be hashed again. It is
	// "" where a change might not show in the metadata.
	Stamp Hash
	// Dates and Links are not kept between runs.
	Dates archive.Dates
	Links archive.Links
}

// Content describes the file or folder as it was observed.
func (o Observation) Content() Content { return newContent(o.Ref, o.Mode, o.Dates) }

// Identify says what an input holds now, with all that its links lead to. It reads the content only if the
// stamp differs from that of last.
func Identify(ctx context.Context, path string, last Observation) (Observation, error) {
	return identify(ctx, path, last, archive.FollowLinks)
}

// IdentifyOutput is Identify for what a run has written. A link that a run leaves in a folder led
// nowhere at the time, so what it leads to now is no part of the output.
func IdentifyOutput(ctx context.Context, path string, last Observation) (Observation, error) {
	return identify(ctx, path, last, archive.KeepLinks)
}

func identify(ctx context.Context, path string, last Observation, links archive.Links) (Observation, error) {
	entry, err := statEntry(path, links)
	if err != nil {
		return Observation{}, err
	}
	return entry.identify(ctx, last)
}

// entry is a file or a folder whose metadata has been read.
type entry struct {
	path  string
	links archive.Links
	info  fs.FileInfo
	metadata
}

func statEntry(path string, links archive.Links) (entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return entry{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return entry{}, fmt.Errorf("%s is %w", path, archive.ErrSpecial)
	}
	meta, err := readMetadata(path, info, links)
	return entry{path: path, links: links, info: info, metadata: meta}, err
}

// holding is the observation of an entry that is known to hold ref.
func (e entry) holding(ref Ref) Observation {
	return Observation{Ref: ref, Mode: e.info.Mode(), Stamp: e.stamp, Dates: e.dates, Links: e.links}
}

func (e entry) identify(ctx context.Context, last Observation) (Observation, error) {
	now := e.holding(last.Ref)
	if now.Stamp == last.Stamp {
		return now, nil
	}
	if TooRecent(e.changed) {
		now.Stamp = ""
	}
	r, err := openContent(e.path, now)
	if err != nil {
		return Observation{}, err
	}
	defer r.Close()
	now.Ref, err = Sum(ctx, r)
	return now, err
}

// openContent streams a file, or a folder in its packed form.
func openContent(path string, seen Observation) (io.ReadCloser, error) {
	if !seen.Mode.IsDir() {
		return os.Open(path)
	}
	r, w := io.Pipe()
	go func() {
		if err := archive.Pack(w, path, seen.Links); err != nil {
			w.CloseWithError(fmt.Errorf("reading the folder %s: %w", path, err))
		}
		w.Close()
	}()
	return r, nil
}
