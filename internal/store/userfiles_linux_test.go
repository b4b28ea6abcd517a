package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

func TestPublishingToAnotherFileSystem(t *testing.T) {
	small, mounted := testenv.SmallDisk(t)
	if !mounted {
		return
	}
	f := newFolder(t)
	disk := f.UserFiles()
	file := Content{Ref: putAs(t, f, refOf(t, "result"), "result")}
	for name, content := range map[string]Content{"file": file, "folder": adoptTree(t, f, "inner")} {
		check(t, errOf(disk.Publish(t.Context(), content, filepath.Join(small, name), Observation{})))
		check(t, readAll(t, f, content.Ref))
		if isStored(f, content.Ref) {
			t.Errorf("the %s is kept twice", name)
		}
	}

	var stat syscall.Statfs_t
	check(t, syscall.Statfs(small, &stat))
	body := strings.Repeat("x", int(stat.Blocks)*int(stat.Bsize)+minStampedSize)
	tooLarge := Content{Ref: putAs(t, f, refOf(t, body), body)}
	path := write(t, filepath.Join(small, "own"), "the user's")
	_, err := disk.Publish(t.Context(), tooLarge, path, Observation{})
	if failure.KindOf(err) != failure.Full || !strings.Contains(err.Error(), path) {
		t.Errorf("on a full disk, Publish = %v", err)
	}
	if left := names(t, small); left != "file folder own" || !texts(t, small)["the user's"] {
		t.Errorf("the full disk holds %s", left)
	}
	check(t, readAll(t, f, tooLarge.Ref))
}

func TestARefusedPermissionNamesThePath(t *testing.T) {
	top, err := os.MkdirTemp("", "refused-")
	check(t, err)
	defer func() { check(t, archive.Remove(top)) }()
	check(t, os.Chmod(top, 0o755))
	closed := filepath.Dir(write(t, filepath.Join(top, "closed", "a"), "secret"))
	check(t, os.Chmod(closed, 0))
	// Root is refused nothing. This thread ends with the test, and its change of user with it.
	type outcome struct {
		glob, look error
	}
	ended := make(chan outcome)
	go func() {
		runtime.LockOSThread()
		const nobody = 65534
		_ = unix.Setfsuid(nobody)
		_, errGlob := userFiles{}.Glob(t.Context(), top+"/**/a", false)
		var finding Finding
		errLook := look(t.Context(), Query{Path: closed + "/a"}, &resolver{folders: map[string]string{}}, &finding)
		ended <- outcome{errGlob, errLook}
	}()
	got := <-ended
	for _, err := range []error{got.glob, got.look} {
		if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), closed) {
			t.Errorf("got %v", err)
		}
	}
}
