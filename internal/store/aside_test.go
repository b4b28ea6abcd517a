//go:build unix

package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tierwise/tierwise/internal/store/archive"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

// texts are the contents of all files below a folder.
func texts(t *testing.T, dir string) map[string]bool {
	all := map[string]bool{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			body, _ := os.ReadFile(path)
			all[string(body)] = true
		}
		return err
	}))
	return all
}

// Runs and a person take turns at one name. No text of the person's may ever be lost, no output of a
// run may be set aside unless it was touched, and what is published must be what is read there.
func TestNothingOfTheUsersIsEverLost(outer *testing.T) {
	testenv.SeedProperties(outer)
	rapid.Check(outer, func(t *rapid.T) {
		v, top := newView(outer), outer.TempDir()
		path := filepath.Join(top, "out")
		var written Observation
		var usersTexts []string
		touched := false
		for turn := range rapid.IntRange(1, 8).Draw(t, "turns") {
			name := "text " + strconv.Itoa(turn)
			isFolderOutput := rapid.Bool().Draw(t, "folder")
			content := Content{Ref: put(outer, v, name)}
			if isFolderOutput {
				content = Content{Ref: putFolder(outer, v, name), Folder: true}
			}
			var setAside string
			var err error
			actions := []string{"publish", "remove", "clear", "write", "link"}
			action := rapid.SampledFrom(actions).Draw(t, "action")
			switch action {
			case "publish":
				var done Publication
				done, err = v.Publish(t.Context(), content, path, written)
				written, setAside = done.Observation, done.SetAside
				now, _ := IdentifyOutput(t.Context(), path, Observation{})
				if err == nil && !now.Content().Same(content) {
					t.Fatalf("the name holds %+v, want %+v", now, content)
				}
			case "remove":
				_, err = v.RemoveOutput(t.Context(), path, written)
			case "clear":
				setAside, err = v.ClearStale(t.Context(), content, path, written)
			case "link":
				target := filepath.Join(top, "elsewhere "+name)
				errLink := os.Symlink(target, path)
				if errLink == nil && isFolderOutput {
					check(outer, os.Mkdir(target, 0o755))
				}
			case "write":
				file := path
				if info, err := os.Stat(path); err == nil && info.IsDir() {
					file = filepath.Join(path, "notes "+name)
				} else if old, _ := os.ReadFile(path); strings.HasPrefix(string(old), "their") {
					continue
				}
				check(outer, os.WriteFile(file, []byte("their "+name), 0o644))
				usersTexts = append(usersTexts, "their "+name)
				touched = true
			}
			if err != nil || setAside != "" && (!touched || !surelyExists(setAside)) {
				t.Fatalf("set aside %q, with the error %v", setAside, err)
			}
			present := texts(outer, top)
			for _, text := range usersTexts {
				if !present[text] {
					t.Fatalf("%q is lost", text)
				}
			}
		}
	})
}

func TestALinkToTheUsersFileGivesWayAndTheFileStays(t *testing.T) {
	v, path := newView(t), filepath.Join(t.TempDir(), "out")
	raw := write(t, filepath.Join(t.TempDir(), "raw"), "raw data")
	check(t, os.Symlink(raw, path))
	done, err := v.Publish(t.Context(), Content{Ref: put(t, v, "made")}, path, Observation{})
	check(t, err)
	if target, _ := os.Readlink(done.SetAside); target != raw || !texts(t, filepath.Dir(raw))["raw data"] {
		t.Errorf("%q leads to %q", done.SetAside, target)
	}
}

// The edit keeps the size, and comes within the clock's tick if the machine is quick enough.
func TestAnEditStraightAfterPublishingIsSeen(t *testing.T) {
	v := newView(t)
	for i := range 50 {
		path := filepath.Join(t.TempDir(), "out")
		content := Content{Ref: put(t, v, "good")}
		content.Newest = time.Now().Add(-time.Duration(i%2) * time.Hour).UnixNano()
		done, err := v.Publish(t.Context(), content, path, Observation{})
		check(t, err)
		write(t, path, "EDIT")
		if now, err := IdentifyOutput(t.Context(), path, done.Observation); err != nil || now.Ref == content.Ref {
			t.Fatalf("the edit was missed: %v", err)
		}
	}
}

func TestAnEditBeforeTheFirstLookLeavesNoStamp(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "out", "a"), "good")
	p := publisher{folder: newView(t).Folder, path: filepath.Dir(path)}
	archive.Dates{Newest: 1e18}.Restore(p.path, true)
	_, before, err := statOutput(p.path)
	check(t, err)
	check(t, p.record(Ref{}, before))
	if p.done.Stamp == "" {
		t.Error("an untouched folder would be hashed again")
	}
	write(t, path, "EDIT")
	archive.Dates{Newest: 1.1e18}.Restore(p.path, true)
	check(t, p.record(Ref{}, before))
	if p.done.Stamp != "" {
		t.Error("a stamp vouches for an edited folder")
	}
}

func TestGroups(t *testing.T) {
	v, shared := newView(t), t.TempDir()
	const lab, chosen = 4321, 4322
	if err := os.Chown(shared, -1, lab); err != nil {
		testenv.Missing(t, "the right to change a file's group")
	}
	check(t, os.Chmod(shared, 0o775|fs.ModeSetgid))
	private := Attributes{Permissions: 0o640, Group: strconv.Itoa(chosen)}
	unknown := Attributes{Permissions: 0o640, Group: "no such group"}
	for name, content := range map[string]Content{
		"file": {Ref: put(t, v, "a")}, "folder": {Ref: putFolder(t, v, "inner"), Folder: true},
		"chosen": {Ref: put(t, v, "b"), Attributes: private}, "unknown": {Ref: put(t, v, "c"), Attributes: unknown},
	} {
		check(t, errOf(v.Publish(t.Context(), content, filepath.Join(shared, name), Observation{})))
	}
	stat := func(name string) fs.FileInfo {
		info, err := os.Stat(filepath.Join(shared, name))
		check(t, err)
		return info
	}
	for name, want := range map[string]int{"file": lab, "folder": lab, "folder/inner": lab, "chosen": chosen} {
		if got := groupOf(stat(name)); got != want {
			t.Errorf("%s has the group %d, want %d", name, got, want)
		}
	}
	if stat("folder").Mode()&fs.ModeSetgid == 0 || stat("chosen").Mode() != 0o640 || stat("unknown").Mode() != 0o600 {
		t.Errorf("the modes are %v, %v and %v", stat("folder").Mode(), stat("chosen").Mode(), stat("unknown").Mode())
	}
	if got := chosenGroup(stat("chosen"), shared) + "|" + chosenGroup(stat("file"), shared); got != "4322|" {
		t.Errorf("the chosen groups are %q", got)
	}
}
