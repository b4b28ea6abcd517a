package sitetest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/internal/site/device"
	"github.com/tierwise/tierwise/internal/site/local"
	"github.com/tierwise/tierwise/internal/site/ssh"
	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/test/sshd"
)

func localHost(t *testing.T, dir string) local.Host {
	self, err := os.Executable()
	check(t, err)
	return local.Host{Executable: self, Dir: dir, Env: os.Environ()}
}

func openVM(t *testing.T, dir string) Machine {
	s, err := localHost(t, dir).VM(t.Context(), patience)
	check(t, err)
	return s
}

func TestDiskOfDevice(t *testing.T) {
	RunDisk(t, func(t *testing.T, dir string) Machine {
		s, err := device.Open(dir, os.Environ())
		check(t, err)
		return s
	})
}

func TestDiskOfVM(t *testing.T) { RunDisk(t, openVM) }

func TestDiskOverSSH(t *testing.T) {
	reach := sshd.Start(t)
	RunDisk(t, func(t *testing.T, dir string) Machine {
		reach.Dir = dir
		w := ssh.Worker{Executable: localHost(t, dir).Executable, Project: "test", Silence: patience}
		s, err := ssh.Dial(t.Context(), reach, w)
		check(t, err)
		return s
	})
}

func TestCollectorOfLocalStore(t *testing.T) {
	s, err := localHost(t, t.TempDir()).Store(t.Context())
	check(t, err)
	defer s.Close()
	RunCollector(t, s)
}

func TestANewSessionServesWhatLiesInTheVMsHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), "[a] home*")
	t.Setenv("HOME", home)
	r := diskRig{T: t, openedDisk: openDisk(t, openVM, t.TempDir()), top: home}
	r.write("raw/a.fq", "reads")
	matches, err := r.disk.Glob(t.Context(), "~/raw/*.fq", false)
	if err != nil || !slices.Equal(matches, []string{"~/raw/a.fq"}) {
		t.Fatalf("Glob = %v, %v", matches, err)
	}
	input := r.settled(matches[0])
	check(t, r.disk.Register(t.Context(), []store.Placed{input}))
	output := r.make(r.openedDisk, "echo result >out")
	_, err = r.disk.Publish(t.Context(), output, "~/out", store.Observation{})
	check(t, err)
	r.expect(r.path("out"), "result\n")

	next := openDisk(t, openVM, r.dir)
	expectServed(t, next.files, input.Ref, true)
	expectServed(t, next.files, output.Ref, true)
}
