package workflow

import (
	"slices"
	"strings"
	"testing"
)

func TestFoldersStopAtTheTop(t *testing.T) {
	remote := Remote{Sites: []string{"hpc"}, Store: "store"}
	for name, want := range map[string]string{
		"a/b/c":       "a/b a",
		"/a/b":        "/a /",
		"../a":        "..",
		"hpc:/a/b":    "hpc:/a hpc:/",
		"hpc:~/a/b":   "hpc:~/a hpc:~/",
		"s3://b/d/k":  "s3://b/d/ s3://b/",
		"s3://b/d/e/": "s3://b/d/ s3://b/",
	} {
		if got := strings.Join(slices.Collect(remote.Folders(name)), " "); got != want {
			t.Errorf("%s lies in %q, want %q", name, got, want)
		}
	}
}
