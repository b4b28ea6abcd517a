package builds

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/site/workdir"
)

// siteFolder is a folder that is laid out as a site's.
type siteFolder struct {
	t   *testing.T
	dir string
}

func (s siteFolder) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s siteFolder) project(name string) string { return filepath.Join(s.dir, "projects", name) }

// install adds a build whose hash repeats one digit, and returns its program.
func (s siteFolder) install(digit string) string {
	program := filepath.Join(s.dir, "bin", strings.Repeat(digit, 64), InstalledName)
	s.must(os.MkdirAll(filepath.Dir(program), 0o700))
	s.must(os.WriteFile(program, nil, 0o700))
	return program
}

func (s siteFolder) age(program string, by time.Duration) {
	then := time.Now().Add(-by)
	s.must(os.Chtimes(filepath.Dir(program), then, then))
}

func TestOldBuildIsRemovedOnlyIfNothingNeedsIt(t *testing.T) {
	used := func(s siteFolder, old string) { Use(old, s.project("other"))() }
	for name, c := range map[string]struct {
		history func(s siteFolder, old string)
		age     time.Duration
		stays   bool
	}{
		"unused for long":     {used, 2 * unusedLife, false},
		"used of late":        {used, unusedLife / 2, true},
		"of an early version": {func(siteFolder, string) {}, 2 * unusedLife, true},
		"never arrived":       {func(s siteFolder, old string) { s.must(os.Remove(old)) }, 2 * unusedLife, false},
		"its worker runs": {func(s siteFolder, old string) {
			used(s, old)
			leave, err := workdir.Enter(s.project("other"), func() {})
			s.must(err)
			s.t.Cleanup(leave)
		}, 2 * unusedLife, true},
		"its allocation is queued": {func(s siteFolder, old string) {
			used(s, old)
			s.must(os.MkdirAll(filepath.Join(s.project("other"), "allocations", "first"), 0o700))
		}, 2 * unusedLife, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteFolder{t, t.TempDir()}
			old := s.install("a")
			c.history(s, old)
			s.age(old, c.age)
			own := s.install("b")
			s.age(own, 2*unusedLife)

			Use(own, s.project("ours"))()

			if _, err := os.Stat(filepath.Dir(old)); (err == nil) != c.stays {
				t.Errorf("looking for the old build gave %v", err)
			}
			if installed(filepath.Dir(own)).hasExpired() {
				t.Error("the build in use was not renewed")
			}
		})
	}
}

func TestProgramOutsideTheSitesFolderTouchesNothing(t *testing.T) {
	elsewhere := siteFolder{t, t.TempDir()}
	program := elsewhere.install("a")
	Use(program, siteFolder{t, t.TempDir()}.project("ours"))()
	if entries, _ := os.ReadDir(filepath.Dir(program)); len(entries) != 1 {
		t.Errorf("its folder holds %v", entries)
	}
}
