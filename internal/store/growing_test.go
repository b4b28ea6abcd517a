package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/base/failure"
)

func TestAGrowingFileGetsItsRightHashWhateverIsDoneToIt(t *testing.T) {
	appendTo := func(path, text string) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		check(t, err)
		_, err = file.WriteString(text)
		check(t, errors.Join(err, file.Close()))
	}
	replaceWith := func(path, text string) { check(t, os.Rename(write(t, path+".new", text), path)) }
	for name, change := range map[string]func(path string){
		"left":      func(string) {},
		"appended":  func(path string) { appendTo(path, large) },
		"edited":    func(path string) { flip(t, path) },
		"truncated": func(path string) { check(t, os.Truncate(path, growthChunk+1)) },
		"emptied":   func(path string) { check(t, os.Truncate(path, 0)) },
		"replaced":  func(path string) { replaceWith(path, "other"+large) },
	} {
		for _, looksAgain := range []bool{false, true} {
			path := write(t, filepath.Join(t.TempDir(), "out"), large)
			growing := NewGrowingFile(path)
			if !growing.CatchUp(t.Context()) || growing.CatchUp(t.Context()) {
				t.Fatal("the file was not hashed exactly once")
			}
			change(path)
			if looksAgain {
				growing.CatchUp(t.Context())
			}
			want, err := sumFile(t.Context(), path)
			check(t, err)
			if got, err := newFolder(t).Adopt(t.Context(), path, growing); err != nil || got != want {
				t.Errorf("%s: Adopt = %v, %v; want %v", name, got, err, want)
			}
		}
	}
}

func TestWhatHasBeenHashedIsNotHashedAgain(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "out"), large)
	growing := NewGrowingFile(path)
	growing.CatchUp(t.Context())
	// Only a hash that is carried on can show this mark.
	growing.seen = newDigest()
	if got, err := growing.sum(t.Context(), path); err != nil || got != refOf(t, large[growing.hashed():]) {
		t.Errorf("sum = %v, %v", got, err)
	}
}

// waitingContext calls a function when its user begins to wait.
type waitingContext struct {
	context.Context
	onWait func()
}

func (c waitingContext) Done() <-chan struct{} {
	c.onWait()
	return c.Context.Done()
}

func TestAnOutputThatIsWrittenToAfterItsHashIsNotTrusted(t *testing.T) {
	f, ref := newFolder(t), refOf(t, large)
	path := write(t, filepath.Join(t.TempDir(), "out"), large)
	unlock, err := lockContent(t.Context(), ref)
	check(t, err)
	// Adopt waits for the lock once it has hashed the file.
	edit := func() {
		flip(t, path)
		pastDates().Restore(path, false)
		unlock()
	}
	_, err = f.Adopt(waitingContext{t.Context(), edit}, path, nil)
	check(t, err)
	if placed, err := f.Locate(t.Context(), Content{Ref: ref}); !errors.Is(err, failure.ErrCorrupt) {
		t.Errorf("Locate = %v, %v", placed, err)
	}
}
