package share

import "testing"

func TestFilesThatMayBeCompressedInPlace(t *testing.T) {
	for script, want := range map[string]bool{
		"gunzip data/in.gz":                      true,
		"cd data; /bin/gzip -d in || :":          true,
		"gzip -r data":                           true,
		"(gzip -r .)":                            true,
		"xz \\\n \"$1\"":                         true,
		"mv data/in.gz x; bzip2 -q x":            true,
		"gzip out; gunzip in.gz":                 true,
		"ls data/* | xargs -n1 gunzip":           true,
		"find data -exec gzip {} +":              true,
		`os.system("gunzip " + name)`:            true,
		`subprocess.run(["gzip", name])`:         true,
		"sort data/in.gz >out; gzip -9 out":      false,
		"gzip -dc data/in.gz 2>log | wc":         false,
		"cat data/in.gz | gzip -1 >$out 2>log":   false,
		"gunzip <data/in.gz":                     false,
		"gzip --force $1":                        false,
		"# gzip $everything\nimport gzip":        false,
		`gzip.open(name, compression="gzip", x)`: false,
		"bgzip $1; tar -xf a.tar.xz $1":          false,
	} {
		if got := findCompressed([]string{script}).mayInclude("data/in.gz"); got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
}
