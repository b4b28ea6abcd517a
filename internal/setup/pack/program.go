package pack

import (
	"debug/elf"
	"debug/macho"
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/site/builds"
)

var machines = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// Worker is a build of this program that needs nothing of Linux but the kernel.
type Worker struct {
	Path string
	// Arch is amd64 or arm64.
	Arch string
}

// FindWorker returns program, or a build beside it, if that can be the worker on an architecture.
func FindWorker(program, arch string) (Worker, error) {
	if arch != "amd64" && arch != "arm64" {
		return Worker{}, fmt.Errorf("functions run on amd64 or arm64, not on %q", arch)
	}
	want := builds.System{OS: "linux", Arch: arch}
	path, err := builds.Find(program, want)
	if err != nil {
		return Worker{}, err
	}
	var fault string
	binary, ok := Inspect(path)
	switch {
	case !ok:
		fault = "cannot be read as a Linux program"
	case binary.System != want:
		fault = fmt.Sprintf("is built for %s, not for %s", binary.System, want)
	case binary.Dynamic:
		fault = "is dynamically linked, and a function may lack its C library"
	default:
		return Worker{Path: path, Arch: arch}, nil
	}
	return Worker{}, fmt.Errorf("%s %s; build it again, in a clone of Tierwise, with\n"+
		"  CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o %s ./cmd/tierwise", path, fault, arch, Word(path))
}

// Binary is what a compiled program needs in order to start.
type Binary struct {
	System  builds.System
	Dynamic bool
}

// Inspect reads a program compiled for Linux or macOS. For any other file it returns false.
func Inspect(path string) (Binary, bool) {
	if file, err := elf.Open(path); err == nil {
		defer file.Close()
		arch, known := machines[file.Machine]
		if !known {
			arch = file.Machine.String()
		}
		return Binary{
			System:  builds.System{OS: "linux", Arch: arch},
			Dynamic: slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }),
		}, true
	}
	if file, err := macho.Open(path); err == nil {
		defer file.Close()
		if file.Cpu == macho.CpuArm64 {
			return Binary{System: builds.System{OS: "darwin", Arch: "arm64"}}, true
		}
		return Binary{System: builds.System{OS: "darwin", Arch: "amd64"}}, true
	}
	if file, err := macho.OpenFat(path); err == nil {
		defer file.Close()
		return Binary{System: builds.System{OS: "darwin", Arch: "universal"}}, true
	}
	return Binary{}, false
}
