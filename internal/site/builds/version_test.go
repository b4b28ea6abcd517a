package builds

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestVersionOfEachWayToBuild(t *testing.T) {
	const pseudo = "v0.0.0-20260102030405-0123456789ab+dirty"
	inClone := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: modified},
		}
	}
	for _, c := range []struct {
		way, release, module string
		settings             []debug.BuildSetting
		want                 Version
	}{
		{"a release", "v1.2.0", "v1.1.0", inClone("false"), Version{Name: "v1.2.0", Commit: "0123456789abcdef"}},
		{"go install at a version", "", "v1.1.0", nil, Version{Name: "v1.1.0"}},
		{"a changed clone", "", pseudo, inClone("true"),
			Version{Name: pseudo, Commit: "0123456789abcdef", Modified: true}},
		{"go run", "", "(devel)", nil, Version{Name: "devel"}},
		{"no record", "", "", nil, Version{Name: "devel"}},
	} {
		c.want.Go, c.want.System = runtime.Version(), Own.String()
		got := versionOf(c.release, &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: c.settings})
		if got != c.want {
			t.Errorf("%s gives %+v, want %+v", c.way, got, c.want)
		}
	}
}
