//go:build linux || darwin

package worker

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// fakeDocker runs the container's shell on the host. The variables of the site steer it.
const fakeDocker = `case $1 in
info) printf %s "$INFO" ;;
image) [ -e "$STATE/pulled" ] ;;
pull) : >"$STATE/pulled" ;;
run) [ -z "$RUN" ] || eval "$RUN"; cd task && exec sh -s ;;
rm) [ -z "$STUCK" ] || { echo "it is stuck" >&2; exit 1; } ;;
ps) echo "$STUCK" ;;
esac`

const fakeApptainer = `case $2 in
pull) : >"$4" ;;
exec) [ -z "$BROKEN" ] || { echo "FATAL: $BROKEN"; exit 255; }; [ "$PWD" = / ] || { cd task && exec sh -s; } ;;
esac`

const daemonInfo = `INFO={"ServerVersion":"27.0.1","NCPU":4,"CpuCfsQuota":true,"CPUShares":true}`

// fakeSite has only the given engines, which note their arguments.
type fakeSite struct {
	testRunner
	state string
}

type fake struct{ name, script string }

func newFakeSite(t *testing.T, fakes []fake, env ...string) fakeSite {
	state := t.TempDir()
	for _, f := range fakes {
		noteCall := `echo "` + f.name + `$(printf ' [%s]' "$@")" >>"$STATE/calls"`
		script := "#!/bin/sh\nPATH=/usr/bin:/bin\n" + noteCall + "\n" + f.script + "\n"
		check(t, os.WriteFile(filepath.Join(state, f.name), []byte(script), 0o700))
	}
	return fakeSite{testRunnerWith(t, t.TempDir(), append([]string{"PATH=" + state, "STATE=" + state}, env...)), state}
}

func apptainerSite(t *testing.T, program string, env ...string) fakeSite {
	return newFakeSite(t, []fake{{program, fakeApptainer}}, env...)
}

func dockerSite(t *testing.T, env ...string) fakeSite {
	return newFakeSite(t, []fake{{"docker", fakeDocker}}, append([]string{daemonInfo}, env...)...)
}

func (s fakeSite) calls(prefix string) (calls []string) {
	text, err := os.ReadFile(filepath.Join(s.state, "calls"))
	check(s.t, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, prefix) {
			calls = append(calls, strings.TrimSpace(line))
		}
	}
	return calls
}

func TestDockersCommandLine(t *testing.T) {
	const rootlessInfo = `INFO={"ServerVersion":"27","SecurityOptions":["name=rootless"]}`
	user := fmt.Sprintf("[--user=%d:%d]", os.Getuid(), os.Getgid())
	for _, c := range []struct {
		info         string
		cores        float64
		logless      bool
		want, barred string
	}{
		{cores: 0.5, want: "[--cpu-shares=512] [--cpus=0.500] [--] [docker.io/library/a b;c:1] [-s]", barred: "hush"},
		{cores: 2, want: "[--cpu-shares=2048]", barred: "--cpus"},
		{cores: 4.5, want: user, barred: "--cpus"},
		{cores: 0.5, logless: true, want: "[--entrypoint=/bin/sh]", barred: "--cpu"},
		{info: rootlessInfo, cores: 0.5, want: "[--user=0:0]", barred: "--cpu"},
	} {
		s := dockerSite(t, cmp.Or(c.info, daemonInfo))
		if c.logless {
			logless, err := NewLoglessRunner(s.dir, s.env)
			check(t, err)
			t.Cleanup(func() { check(t, logless.Close()) })
			s.Runner = logless
		}
		s.succeed(Job{Name: "j", Container: "docker://a b;c:1", Cores: c.cores, Env: []Variable{{"TOKEN", "hush"}}})
		got := s.succeed(Job{Name: "j", Container: "docker://a b;c:1", Cores: c.cores, Script: "echo $TIERWISE_CORES"})
		if got.Tail != fmt.Sprintln(c.cores) || got.CPU != 0 {
			t.Errorf("%+v: got %+v", c, got)
		}
		for _, run := range s.calls("docker [run]") {
			if !strings.Contains(run, c.want) || strings.Contains(run, c.barred) {
				t.Errorf("%+v: %s", c, run)
			}
		}
	}
}

func TestTasksShareOnePullAndOneSearchForEngines(t *testing.T) {
	for want, s := range map[string]fakeSite{
		"docker [pull] [--quiet] [--] [docker.io/library/python:3.12]": dockerSite(t),
		"pulled.sif] [docker://python:3.12]":                           apptainerSite(t, "apptainer"),
		"singularity [--silent] [pull]":                                apptainerSite(t, "singularity"),
	} {
		var tasks sync.WaitGroup
		for range 8 {
			tasks.Go(func() {
				job := Job{Name: "j", Container: "python:3.12", Script: "echo ran"}
				got, err := s.Run(t.Context(), job, s.blobs, s.blobs)
				if err != nil || got.Failure != "" || got.Tail != "ran\n" {
					t.Errorf("got %+v, %v", got, err)
				}
			})
		}
		tasks.Wait()
		calls := strings.Join(s.calls(""), "\n")
		searches := strings.Count(calls, "[info]") + strings.Count(calls, "[--version]")
		if !strings.Contains(calls, want) || strings.Count(calls, "[pull]") != 1 || searches != 1 {
			t.Errorf("want one of %s:\n%s", want, calls)
		}
	}
}

func TestSiteThatCannotRunTheImageIsUnfit(t *testing.T) {
	noDaemon := dockerSite(t, `INFO={"ServerErrors":["no socket"]}`)
	noMount := dockerSite(t, `RUN=echo no mount; echo "See 'docker run --help'."; exit 125`)
	for _, c := range []struct {
		site        fakeSite
		image, says string
	}{
		{newFakeSite(t, nil), "a", "install Apptainer, Docker or Podman"},
		{noDaemon, "a", "docker cannot be used: no daemon answers: no socket"},
		{dockerSite(t), "a.sif", "a.sif with: install Apptainer"},
		{dockerSite(t), "oras://host/a", "install Apptainer"},
		{noMount, "a", "(exit status 125): no mount"},
		{apptainerSite(t, "apptainer", "BROKEN=no namespaces"), "a", "(exit status 255): FATAL: no namespaces"},
	} {
		got := c.site.run(Job{Name: "j", Container: c.image})
		if got.Kind != failure.Unfit || got.Exit != -1 || !strings.Contains(got.Failure, c.says) {
			t.Errorf("got %+v, want %q", got, c.says)
		}
	}
}

func TestBrokenApptainerGivesWay(t *testing.T) {
	both := []fake{{"apptainer", fakeApptainer}, {"docker", fakeDocker}}
	s := newFakeSite(t, both, daemonInfo, "BROKEN=no namespaces")
	s.succeed(Job{Name: "j", Container: "a"})
	if runs := s.calls("docker [run]"); len(runs) != 1 {
		t.Errorf("got %q", s.calls(""))
	}
}

func TestPrunedImageIsPulledAgain(t *testing.T) {
	s := dockerSite(t, `RUN=[ -e "$STATE/pulled" ] || exit 125`)
	job := Job{Name: "j", Container: "a"}
	s.succeed(job)
	check(t, os.Remove(filepath.Join(s.state, "pulled")))
	s.run(job)
	s.succeed(job)
}

func TestTimeoutRemovesTheContainerOrSaysSo(t *testing.T) {
	job := Job{Name: "j", Container: "a", Timeout: 50 * time.Millisecond}
	s := dockerSite(t, "RUN=exec sleep 1000")
	got := s.run(job)
	if got.Kind != failure.Timeout || len(s.calls("docker [rm] [--force] [--volumes] [tierwise-")) != 1 {
		t.Errorf("got %+v after %q", got, s.calls(""))
	}
	s = dockerSite(t, "RUN=exec sleep 1000", "STUCK=id")
	_, err := s.Run(t.Context(), job, s.blobs, s.blobs)
	if failure.KindOf(err) != failure.Unstopped || !strings.Contains(err.Error(), "it is stuck") {
		t.Errorf("got %v", err)
	}
}

func TestImageIsNeverAnOption(t *testing.T) {
	for _, image := range []string{"--privileged", "docker://-v", "docker://", "a\nb"} {
		if err := (&Job{Name: "j", Container: image}).Validate(); err == nil {
			t.Errorf("%q was accepted", image)
		}
	}
}
