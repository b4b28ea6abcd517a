//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/test/netns"
	"github.com/tierwise/tierwise/internal/test/packages"
	"github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/test/sshd"
)

func TestModulesAndCondaOnAVMAndACluster(t *testing.T) {
	if netns.Reexec(t) {
		return
	}
	modules, channel := packages.Modules(t), packages.NewChannel(t)
	home := t.TempDir()
	server := sshd.StartWith(t, "SetEnv HOME="+home)
	cluster := slurm.Start(t)
	// The parent of a setup's shell is a worker, and only that on a compute node is in a job.
	setup := fmt.Sprintf("module use %s; module load wave/1; export %s; echo >>~/setups; "+
		"export IN_JOB=$(grep -c SLURM_JOB_ID /proc/$PPID/environ || true)", modules, packages.Offline)
	tr := newTrial(t, fmt.Sprintf(`sites:
  laptop: {kind: device}
  server: {kind: vm, cores: 2, %s, setup: %q}
  cluster: {kind: vm, cores: 2, slurm: {partition: %s, dir: %q, cores: 2}, setup: %[2]q}
`, sshKey(server), setup, cluster.Reach.Partition, cluster.Reach.Dir), `tasks:
  both:
    each: {site: [server, cluster], i: [1, 2]}
    where: "{site}"
    conda: "{site}.yaml"
    needs: [wave, greet]
    outputs: "{site}{i}"
    run: echo $(wave) $(greet) $GREETING $IN_JOB >{outputs}
`)
	write(t, tr.dir, "server.yaml", channel.Environment("greet=1"))
	write(t, tr.dir, "cluster.yaml", channel.Environment("greet=1"))
	env := "HOME=" + home + " SLURM_CONF=" + cluster.Conf
	expect := func(name, want string) {
		t.Helper()
		if got := string(read(t, tr.dir, name)); got != want+"\n" {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	environments := func() (count int) {
		for _, root := range []string{server.Dir, cluster.Reach.Dir} {
			_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
				if filepath.Base(path) == "conda-meta" {
					count++
				}
				return nil
			})
		}
		return count
	}

	tr.start(env, "run", ".").ends(0)
	expect("server2", "wave 1 greet 1 hello 0")
	expect("cluster2", "wave 1 greet 1 hello 1")
	if setups := len(read(t, home, "setups")); setups != 2 || environments() != 2 {
		t.Errorf("%d setups ran and %d environments were made, want one on each site", setups, environments())
	}

	write(t, tr.dir, "server.yaml", channel.Environment("greet=2"))
	tr.start(env, "why", "server1").ends(0, "its conda environment changed", "server.yaml, sha256 ")
	tr.start(env, "run", ".").ends(0)
	expect("server1", "wave 1 greet 2 hello 0")
	if setups := len(read(t, home, "setups")); setups != 3 || environments() != 3 {
		t.Errorf("%d setups have run and %d environments are kept, want one more of each", setups, environments())
	}

	tr.start(env, "clean").ends(0)
	if left := environments(); left > 0 {
		t.Errorf("clean left %d environments", left)
	}
}
