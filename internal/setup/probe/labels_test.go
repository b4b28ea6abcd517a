package probe

import (
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

func TestSitesThatShareFilesGetOneLabel(t *testing.T) {
	for _, c := range []struct{ desk, a, b, groups, want string }{
		{"", "", "", "desk a|b", "desk,desk,"},
		{"", "", "", "desk|a b", ",a,a"},
		{"", "filesystem: 'x: #y'", "", "desk a b", "x: #y,x: #y,x: #y"},
		{"filesystem: mine", "filesystem: theirs", "", "desk a|b", "mine,theirs,"},
		{"filesystem: desk", "", "filesystem: desk", "desk a|b", "desk,desk-2,desk"},
		{"", "slurm: {}", "", "desk|a|b", "desk,a,"},
		{"", "slurm: {}", "", "desk b|a", "desk,a,desk"},
	} {
		path := testenv.File(t, "platform.yaml", "sites:\n  desk: {kind: device, "+c.desk+"}\n"+
			"  a: {kind: vm, "+c.a+"}\n  b: {kind: vm, "+c.b+"}\n")
		p, err := format.ReadPlatform(path)
		if err != nil {
			t.Fatal(err)
		}
		editor, err := format.EditPlatform(path)
		if err != nil {
			t.Fatal(err)
		}
		var f Findings
		for group := range strings.SplitSeq(c.groups, "|") {
			f.Filesystems = append(f.Filesystems, strings.Fields(group))
		}
		for _, setting := range f.Settings(p, nil, editor.States) {
			if err := editor.Set(setting); err != nil {
				t.Fatal(err)
			}
		}
		p, err = format.ReadPlatform(testenv.File(t, "probed.yaml", editor.Text()))
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Sites[0].Filesystem + "," + p.Sites[1].Filesystem + "," + p.Sites[2].Filesystem; got != c.want {
			t.Errorf("%+v: the labels are %q", c, got)
		}
	}
}
