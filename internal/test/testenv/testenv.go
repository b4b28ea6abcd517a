// Package testenv finds what some tests need beyond Go. Where it is missing they skip, unless
// TIERWISE_TEST_REQUIRE is set, as it is in CI; then they fail.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Missing skips or fails the test for want of something.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("TIERWISE_TEST_REQUIRE") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "the program "+name)
	return ""
}

// Root is the module's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Shared returns a path within the folder of benchmark data and outside tools, which is
// TIERWISE_SHARED or else "shared" beside the checkout.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	dir := os.Getenv("TIERWISE_SHARED")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared")
	}
	path := filepath.Join(append([]string{dir}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, path)
	}
	return path
}
