package builds

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync"
)

// release is set by tools/release, through the linker.
var release string

// Version says which build of the program this is.
type Version struct {
	// Name is a release such as v1.2.0, Go's name for an untagged commit, or "devel".
	Name string `json:"version"`
	// Commit is known only to a build from a clone. Modified means that the clone had other changes.
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	System   string `json:"system"`
}

// OwnVersion describes the running program.
func OwnVersion() Version {
	info, _ := debug.ReadBuildInfo()
	return versionOf(release, cmp.Or(info, &debug.BuildInfo{}))
}

func versionOf(release string, info *debug.BuildInfo) Version {
	v := Version{Name: cmp.Or(release, info.Main.Version), Go: runtime.Version(), System: Own.String()}
	if v.Name == "" || v.Name == "(devel)" {
		v.Name = "devel"
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			v.Commit = setting.Value
		case "vcs.modified":
			v.Modified = setting.Value == "true"
		}
	}
	return v
}

// ModuleVersion names the version of Tierwise, also within a program that uses it as a library.
var ModuleVersion = sync.OnceValue(func() string {
	if info, known := debug.ReadBuildInfo(); known {
		for _, module := range info.Deps {
			if module.Path == "github.com/tierwise/tierwise" {
				return module.Version
			}
		}
	}
	return OwnVersion().Name
})
