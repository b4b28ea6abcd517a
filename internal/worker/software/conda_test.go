//go:build linux || darwin

package software

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
	"github.com/tierwise/tierwise/internal/test/packages"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/workflow"
)

// wrap has each run of micromamba counted in the file calls, and followed by a script.
func (r rig) wrap(after string) {
	real := proc.Quote(testenv.Program(r, "micromamba"))
	r.write("bin/micromamba", "#!/bin/sh\necho >>~/calls\n"+real+` "$@" || exit`+"\n"+after+"\n")
}

func (r rig) expectCalls(want int) {
	r.Helper()
	if got := r.lines("calls"); got != want {
		r.Errorf("micromamba ran %d times, want %d", got, want)
	}
}

func (r rig) expectFolders(want int) {
	r.Helper()
	if got, _ := filepath.Glob(filepath.Join(r.dir, "*-*")); len(got) != want {
		r.Errorf("the environments are %q, want %d", got, want)
	}
}

func TestAnEnvironmentIsMadeOnceForAllWorkers(t *testing.T) {
	r, channel := newRig(t), packages.NewChannel(t)
	r.wrap("")
	conda := &workflow.Conda{File: "env.yaml", Content: channel.Environment("greet=1") + "variables: {OWN: yes}\n"}
	const script = "greet; echo $GREETING $GREETED $OWN"
	var tasks sync.WaitGroup
	for _, s := range []*Site{r.worker(), r.worker(), r.worker()} {
		for range 3 {
			tasks.Go(func() { r.expect(s, "", conda, script, "greet 1\nhello world yes") })
		}
	}
	tasks.Wait()
	r.expect(r.worker(), "", &workflow.Conda{File: "renamed.yml", Content: conda.Content}, "greet", "greet 1")
	r.expectCalls(1)

	r.expect(r.worker(), "", &workflow.Conda{File: "env.lock", Content: channel.Lock("2")}, "greet", "greet 2")
	r.expectFolders(2)

	r.check(os.RemoveAll(r.worker().markerFor(conda.Content).prefix()))
	r.expect(r.worker(), "", conda, "greet", "greet 1")
}

func TestAnUnfinishedEnvironmentIsNeverUsed(t *testing.T) {
	r, channel := newRig(t), packages.NewChannel(t)
	conda := &workflow.Conda{File: "env.yaml", Content: channel.Environment("greet=1")}
	r.wrap("echo >~/halfway; sleep 1000")
	s := r.worker()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for r.lines("halfway") == 0 && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if _, err := r.prepare(ctx, s, "", conda); !errors.Is(err, context.Canceled) {
		t.Fatalf("the cancel gave %v", err)
	}
	r.expectFolders(0)

	// This is what a kill leaves.
	r.check(os.MkdirAll(s.markerFor(conda.Content).tries()+"killed/conda-meta", 0o700))
	r.wrap("")
	r.expect(s, "", conda, "greet", "greet 1")
	r.expectFolders(1)
}

func TestTheFirstToFinishWinsWhereLocksDoNotReach(t *testing.T) {
	r, channel := newRig(t), packages.NewChannel(t)
	conda := &workflow.Conda{File: "env.yaml", Content: channel.Environment("greet=1")}
	s := r.worker()
	done := s.markerFor(conda.Content)
	other := string(done) + "-node2-try"
	r.check(os.MkdirAll(other+"/conda-meta", 0o700))
	r.wrap("ln -s " + proc.Quote(other) + " " + proc.Quote(string(done)))
	r.expect(s, "", conda, "echo $CONDA_PREFIX", other)
	r.expectFolders(1)
}

func TestAFileIsSolvedOnceThoughThatFails(t *testing.T) {
	r, channel := newRig(t), packages.NewChannel(t)
	r.wrap("")
	s := r.worker()
	conda := &workflow.Conda{File: "env.yaml", Content: channel.Environment("nonesuch")}
	for range 3 {
		_, err := r.prepare(t.Context(), s, "", conda)
		r.expectError(err, "micromamba could not make the conda environment of env.yaml", "nonesuch")
	}
	r.expectCalls(1)
	r.expectFolders(0)
}

func TestASitesOwnEnvironmentIsFoundByNameOrFolder(t *testing.T) {
	r, channel := newRig(t), packages.NewChannel(t)
	r.write("env.yaml", channel.Environment("greet=2"))
	const setup = "export MAMBA_ROOT_PREFIX=~/root; [ -e root/envs/mine ] || micromamba create -y -n mine -f env.yaml"
	s := r.worker()
	for _, name := range []string{"mine", "~/root/envs/mine", r.home + "/root/envs/mine/"} {
		r.expect(s, setup, &workflow.Conda{Name: name}, "greet; echo $GREETING", "greet 2\nhello")
	}
	for _, name := range []string{"absent", "~/root/envs"} {
		_, err := r.prepare(t.Context(), s, setup, &workflow.Conda{Name: name})
		if failure.KindOf(err) != failure.Unfit {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestASiteWithNoProgramIsUnfit(t *testing.T) {
	r := newRig(t)
	s := r.worker()
	s.base = Env{"PATH=" + r.home}
	_, err := r.prepare(t.Context(), s, "", &workflow.Conda{File: "env.txt", Content: "greet"})
	if failure.KindOf(err) != failure.Unfit {
		t.Errorf("got %v", err)
	}
}

func TestVariablesAreReadAsCondaRecordsThem(t *testing.T) {
	r := newRig(t)
	r.write("env/etc/conda/env_vars.d/a.json", `{"TEXT": "old", "GONE": "old"}`)
	r.write("env/conda-meta/state", `{"env_vars": {"TEXT": "a\tb", "NUMBER": 3, "GONE": "***unset***"}}`)
	r.expect(r.worker(), "", &workflow.Conda{Name: "~/env"}, `echo "$TEXT $NUMBER ${GONE-unset}"`, "a\tb 3 unset")
}
