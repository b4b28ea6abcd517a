package store

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// Observation is what one of the user's files or folders held when it was last looked at.
type Observation struct {
	Ref
	Mode fs.FileMode
	// Stamp spares hashing while the file looks the same. It is "" where a change could go unseen.
	Stamp Hash
	// Dates and Links are not kept between runs.
	Dates archive.Dates
	Links archive.Links
}

// Content is what was seen.
func (s Observation) Content() Content { return newContent(s.Ref, s.Mode, s.Dates) }

// Identify says what an input holds now, with all that its links lead to. It reads the content only
// if last does not vouch for it.
func Identify(ctx context.Context, path string, last Observation) (Observation, error) {
	return identify(ctx, path, last, archive.FollowLinks)
}

// IdentifyOutput is Identify for what a run has written. A link that a run leaves in a folder led
// nowhere at the time, so what it leads to now is no part of the output.
func IdentifyOutput(ctx context.Context, path string, last Observation) (Observation, error) {
	return identify(ctx, path, last, archive.KeepLinks)
}

func identify(ctx context.Context, path string, last Observation, links archive.Links) (Observation, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Observation{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Observation{}, fmt.Errorf("%s is %w", path, archive.ErrSpecial)
	}
	looks, err := look(path, info, links)
	if err != nil {
		return Observation{}, err
	}
	now := Observation{Ref: last.Ref, Mode: info.Mode(), Stamp: looks.stamp, Dates: looks.dates, Links: links}
	if now.Stamp == last.Stamp {
		return now, nil
	}
	if justNow(looks.changed) {
		now.Stamp = ""
	}
	r, err := openContent(path, now)
	if err != nil {
		return Observation{}, err
	}
	defer r.Close()
	now.Ref, err = Sum(ctx, r)
	return now, err
}

// justNow reports whether a file might change again within the same tick of its file system's clock.
func justNow(changed time.Time) bool {
	tick := 25 * time.Millisecond
	if changed.Nanosecond()%int(10*time.Millisecond) == 0 {
		tick = 2500 * time.Millisecond
	}
	return time.Since(changed).Abs() < tick
}

// appearance is what can be told of a file or folder without reading it.
type appearance struct {
	// stamp sums up names, sizes, modes, inodes and times. Stamps are only ever compared for equality,
	// so a wrong clock or a date in the future does no harm; and the time of change is in them, which
	// no program can set back.
	stamp Hash
	// shape is the part of that which a rename leaves alone.
	shape Hash
	// changed is the latest time of change.
	changed time.Time
	dates   archive.Dates
}

func look(path string, info fs.FileInfo, links archive.Links) (appearance, error) {
	var a appearance
	var times []int64
	stamp := newDigest()
	shape := newDigest()
	note := func(_, name string, info fs.FileInfo) error {
		inode, changed := identity(info)
		if changed.After(a.changed) {
			a.changed = changed
		}
		modified := info.ModTime().UnixNano()
		fmt.Fprintln(stamp, name, info.Size(), uint32(info.Mode()), inode, modified, changed.UnixNano())
		fmt.Fprintln(shape, name, uint32(info.Mode()), inode)
		if info.Mode().IsRegular() {
			fmt.Fprintln(shape, info.Size(), modified)
			times = append(times, modified)
		}
		return nil
	}
	err := note("", "", info)
	if info.IsDir() {
		err = archive.Walk(path, links, note)
	}
	a.stamp, a.shape, a.dates = stamp.ref().Hash[:32], shape.ref().Hash, archive.NewDates(times)
	return a, err
}

func lookAtOutput(path string) (fs.FileInfo, appearance, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, appearance{}, err
	}
	looks, err := look(path, info, archive.KeepLinks)
	return info, looks, err
}
