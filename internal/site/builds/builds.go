// Package builds names this build of the program, and finds those that serve as the worker on other systems.
// On a site, it removes the builds that are no longer needed.
package builds

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const filePrefix = "tierwise-"

// System is an operating system and an architecture, by Go's names.
type System struct{ OS, Arch string }

// Own is the system that this program runs on.
var Own = System{runtime.GOOS, runtime.GOARCH}

func (s System) String() string { return s.OS + "/" + s.Arch }

// FileName is what a build for the system is called when it lies beside another.
func (s System) FileName() string { return filePrefix + s.OS + "-" + s.Arch }

// FromUname reads what `uname -sm` prints.
func FromUname(uname string) System {
	system, machine, _ := strings.Cut(strings.ToLower(uname), " ")
	switch {
	case machine == "x86_64":
		machine = "amd64"
	case machine == "aarch64":
		machine = "arm64"
	case machine == "loongarch64":
		machine = "loong64"
	case machine == "i386", machine == "i486", machine == "i586", machine == "i686":
		machine = "386"
	case strings.HasPrefix(machine, "armv"):
		machine = "arm"
	}
	return System{system, machine}
}

// Find returns the path of a build for a system: the given program itself, or one beside it or in
// a folder "workers" there. The error says how to get one.
func Find(program string, want System) (string, error) {
	if want == Own {
		return program, nil
	}
	var misnamed string
	for _, dir := range folders(program) {
		path := filepath.Join(dir, want.FileName())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		found, err := systemOf(path)
		switch {
		case err != nil:
			misnamed += fmt.Sprintf(" (%v)", err)
		case found != want:
			misnamed += fmt.Sprintf(" (%s is built for %s)", path, found)
		default:
			return path, nil
		}
	}
	remedy := "make one"
	if release != "" && want.OS == "linux" && (want.Arch == "amd64" || want.Arch == "arm64") {
		remedy = "keep the release's folder workers beside the program, or make one"
	}
	return "", fmt.Errorf("this program is built for %s, and there is no build for %s beside it%s; "+
		"%s, in a clone of Tierwise, with\n  CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -o %q ./cmd/tierwise",
		Own, want, misnamed, remedy, want.OS, want.Arch, filepath.Join(filepath.Dir(program), want.FileName()))
}

// Available lists, in order, the systems for which Find has a build.
func Available(program string) []string {
	systems := []string{Own.String()}
	for _, dir := range folders(program) {
		entries, _ := os.ReadDir(dir) // a folder that is not there holds no builds
		for _, entry := range entries {
			name, ours := strings.CutPrefix(entry.Name(), filePrefix)
			if !ours {
				continue
			}
			system, arch, _ := strings.Cut(name, "-")
			if _, err := Find(program, System{system, arch}); err == nil {
				systems = append(systems, System{system, arch}.String())
			}
		}
	}
	slices.Sort(systems)
	return slices.Compact(systems)
}

// folders are where builds may lie. On macOS the program's path may be that of a link to it.
func folders(program string) []string {
	dir := filepath.Dir(program)
	dirs := []string{dir, filepath.Join(dir, "workers")}
	if target, err := filepath.EvalSymlinks(program); err == nil && filepath.Dir(target) != dir {
		dirs = append(dirs, filepath.Dir(target), filepath.Join(filepath.Dir(target), "workers"))
	}
	return dirs
}

// systemOf reads what the compiler recorded in a program.
func systemOf(path string) (s System, err error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return s, err
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "GOOS":
			s.OS = setting.Value
		case "GOARCH":
			s.Arch = setting.Value
		}
	}
	return s, nil
}
