package pack_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/setup/pack"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

func TestOnlyAStaticLinuxBuildIsAWorker(t *testing.T) {
	if worker, err := pack.FindWorker(program(), runtime.GOARCH); err != nil || worker.Path != program() {
		t.Errorf("a static build gave %+v, %v", worker, err)
	}
	misnamed := t.TempDir()
	write(t, filepath.Join(misnamed, "tierwise-linux-"+otherArch()), read(t, program()), 0o755)
	for _, test := range []struct{ program, arch, cause string }{
		{testenv.Program(t, "env"), runtime.GOARCH, "dynamically linked"},
		{testenv.File(t, "tierwise", "#!/bin/sh\n"), runtime.GOARCH, "cannot be read as a Linux program"},
		{program(), otherArch(), "no build for linux/" + otherArch()},
		{filepath.Join(misnamed, "tierwise"), otherArch(), "linux/" + runtime.GOARCH},
	} {
		_, err := pack.FindWorker(test.program, test.arch)
		howToBuild := "CGO_ENABLED=0 GOOS=linux GOARCH=" + test.arch
		if err == nil || !strings.Contains(err.Error(), test.cause) || !strings.Contains(err.Error(), howToBuild) {
			t.Errorf("got %v, want %q and how to build it", err, test.cause)
		}
	}
}
