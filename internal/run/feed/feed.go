// Package feed keeps what a run with no terminal would have shown, so that any process can watch it.
//
// A feed is a folder within the state folder. Its notices only grow, its progress is replaced, and its end is
// written once.
package feed

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/base/filelock"
	"github.com/tierwise/tierwise/internal/base/pause"
	"github.com/tierwise/tierwise/internal/run/engine/outcome"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/schedule"
)

const (
	noticesFile  = "notices"
	progressFile = "progress"
	endFile      = "end"
	lockFile     = "lock"
	// crashFile takes the process's own standard output and error.
	crashFile = "output"

	// interval is the time between two records of progress.
	interval = 250 * time.Millisecond
	// endGrace is how long an end is awaited from a writer that seems to have gone. On another host, its lock may not
	// show while it sums up the run.
	endGrace = time.Second
)

// ErrNone says that a folder's last run had a terminal of its own.
var ErrNone = errors.New("no run has been detached here")

// End is how a run has ended.
type End struct {
	// Exit is the command's exit status. Summary is what it prints, and Error its complaint, if any.
	Exit           int
	Summary, Error string
	// LeftRunning means that a VM or a job could not be stopped.
	LeftRunning bool
	// Report is nil if nothing was started.
	Report *schedule.Run
}

// News is what a feed says at one moment.
type News struct {
	// Notices are those after the offset that was asked for, and Offset is that of the next.
	Notices []string
	Offset  int64
	// Progress is nil until the run has reported any, and End until it has ended.
	Progress *outcome.Snapshot
	End      *End
	// Alive means that the run's process is still there. If it is not and there is no End, Crash is its last output.
	Alive bool
	Crash string
}

// IsRunning reports whether the run is still at work.
func (n *News) IsRunning() bool { return n.Alive && n.End == nil }

func folderIn(stateDir string) string { return filepath.Join(stateDir, "feed") }

// Clear removes the feed of an earlier run. The caller has locked the state folder.
func Clear(stateDir string) error { return os.RemoveAll(folderIn(stateDir)) }

// Read returns ErrNone if there is no feed.
func Read(stateDir string, offset int64) (News, error) {
	dir := folderIn(stateDir)
	// This is asked first, so that a run which ends meanwhile is not taken for a killed one.
	news := News{Offset: offset, Alive: filelock.IsHeld(filepath.Join(dir, lockFile)) || state.IsInUse(stateDir)}
	news.End = readRecord[End](filepath.Join(dir, endFile))
	news.Progress = readRecord[outcome.Snapshot](filepath.Join(dir, progressFile))
	err := news.readNotices(filepath.Join(dir, noticesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return News{}, ErrNone
	}
	if !news.Alive && news.End == nil {
		crash, _ := os.ReadFile(filepath.Join(dir, crashFile))
		news.Crash = string(crash)
	}
	return news, err
}

// readRecord returns nil for one that has not been written.
func readRecord[T any](path string) (record *T) {
	text, _ := os.ReadFile(path)
	if err := json.Unmarshal(text, &record); err != nil {
		return nil
	}
	return record
}

// readNotices leaves a line that is still being written for the next time.
func (n *News) readNotices(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(n.Offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		n.Offset += int64(len(line))
		var text string
		if err := json.Unmarshal(line, &text); err == nil { // a full disk may have cut one short
			n.Notices = append(n.Notices, text)
		}
	}
}

// Source is Read for some feed, which may be on another machine.
type Source func(ctx context.Context, offset int64) (News, error)

// In returns the Source of a feed on this machine.
func In(stateDir string) Source {
	return func(_ context.Context, offset int64) (News, error) { return Read(stateDir, offset) }
}

// Follow passes on a feed's news until its run has ended or died, and returns the last.
func Follow(ctx context.Context, source Source, every time.Duration, show func(News)) (News, error) {
	var news News
	for lastAlive := time.Now(); ; {
		var err error
		news, err = source(ctx, news.Offset)
		if err != nil {
			return news, err
		}
		show(news)
		if news.Alive {
			lastAlive = time.Now()
		}
		if news.End != nil || !news.Alive && time.Since(lastAlive) > endGrace {
			return news, nil
		}
		if pause.For(ctx, every) != nil {
			return news, context.Cause(ctx)
		}
	}
}
