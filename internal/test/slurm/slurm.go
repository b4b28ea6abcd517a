// Package slurm gives tests a real Slurm cluster of one node on this machine.
package slurm

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// The node claims this size, whatever the machine has.
const (
	NodeCores     = 16
	NodeMegabytes = 16000
)

// patience only turns a hang into a message.
const patience = 2 * time.Minute

// Cluster is a running cluster. It has no accounting database, and does not enforce memory.
type Cluster struct {
	// Conf is the value of SLURM_CONF with which Slurm's programs find it.
	Conf string
	// Reach names its default partition, "main", and an empty folder.
	Reach platform.Slurm

	dir string
	// gres is added to the node's line in slurm.conf.
	gres string
}

// Start runs a private munged, slurmctld and slurmd until the test ends, and then cancels the jobs
// that are left. A network namespace needs an IPv4 address besides lo's, or Slurm resolves no name.
func Start(t testing.TB) Cluster {
	t.Helper()
	return StartWith(t)
}

// StartWith is Start with more lines for slurm.conf, which override the usual ones.
func StartWith(t testing.TB, settings ...string) Cluster {
	t.Helper()
	return start(t, "", settings)
}

// StartWithGPUs is Start for a node with two made-up GPUs of the type "mock". Slurm wants a device file for each, and
// names it by the number that ends its path.
func StartWithGPUs(t testing.TB) Cluster {
	t.Helper()
	return start(t, "gpu:mock:2", []string{"GresTypes=gpu"})
}

func start(t testing.TB, gres string, settings []string) Cluster {
	t.Helper()
	programs := []string{"munged", "slurmctld", "slurmd", "sbatch", "squeue", "sinfo", "scancel", "scontrol"}
	for _, program := range programs {
		testenv.Program(t, program)
	}
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, to run slurmd")
	}
	// The path of a socket must be short, so t.TempDir will not do.
	dir, err := os.MkdirTemp("", "slurm-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	c := Cluster{dir: dir}
	if gres != "" {
		c.gres = "Gres=" + gres
		c.makeGPUs(t)
	}
	c.Conf = c.in("slurm.conf")
	c.Reach = platform.Slurm{Partition: "main", Dir: c.in("shared")}
	check(t, os.WriteFile(c.Conf, []byte(c.configuration(t, settings)), 0o600))
	check(t, os.WriteFile(c.in("munge.key"), []byte(rand.Text()+rand.Text()), 0o600))

	c.daemon(t, "munged", "--foreground", "--force", "--key-file", c.in("munge.key"), "--socket", c.in("munge.sock"),
		"--pid-file", c.in("munged.pid"), "--seed-file", c.in("munge.seed"))
	c.await(t, "munged did not start", func() bool {
		_, err := os.Stat(c.in("munge.sock"))
		return err == nil
	})
	c.daemon(t, "slurmctld", "-D", "-i")
	c.daemon(t, "slurmd", "-D", "-N", "node")
	c.await(t, "the node did not come up", func() bool {
		state, _ := c.command("sinfo", "--noheader", "--format=%T").Output()
		return strings.HasPrefix(string(state), "idle\n")
	})
	// A job's processes would outlive slurmd.
	t.Cleanup(func() {
		c.await(t, "a job did not end", func() bool {
			_ = c.command("scancel", "--user=root").Run()
			left, err := c.command("squeue", "--noheader", "--all").Output()
			return err == nil && len(left) == 0
		})
	})
	return c
}

// Run runs one of Slurm's programs against the cluster and returns what it printed.
func (c Cluster) Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	out, err := c.command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v: %s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c Cluster) in(name string) string { return filepath.Join(c.dir, name) }

func (c Cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "SLURM_CONF="+c.Conf)
	return cmd
}

func (c Cluster) configuration(t testing.TB, settings []string) string {
	t.Helper()
	host, err := os.Hostname()
	check(t, err)
	host, _, _ = strings.Cut(host, ".")
	controllerPort, nodePort := freePorts(t)
	return fmt.Sprintf(`ClusterName=test
SlurmctldHost=%[2]s
SlurmctldPort=%[3]d
SlurmdPort=%[4]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=%[1]s/munge.sock
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
NodeName=node NodeHostname=%[2]s CPUs=%[5]d RealMemory=%[6]d %[8]s
PartitionName=main Nodes=node Default=YES
%[7]s
`, c.dir, host, controllerPort, nodePort, NodeCores, NodeMegabytes, strings.Join(settings, "\n"), c.gres)
}

func (c Cluster) makeGPUs(t testing.TB) {
	t.Helper()
	check(t, os.Symlink("/dev/null", c.in("gpu0")))
	check(t, os.Symlink("/dev/zero", c.in("gpu1")))
	check(t, os.WriteFile(c.in("gres.conf"), []byte("Name=gpu Type=mock File="+c.in("gpu[0-1]")+"\n"), 0o600))
}

func freePorts(t testing.TB) (first, second int) {
	t.Helper()
	var ports [2]int
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports[0], ports[1]
}

func (c Cluster) daemon(t testing.TB, name string, args ...string) {
	t.Helper()
	log, err := os.Create(c.in(name + ".log"))
	check(t, err)
	defer log.Close()
	cmd := c.command(testenv.Program(t, name), args...)
	cmd.Dir = c.dir
	cmd.Stdout = log
	cmd.Stderr = log
	check(t, cmd.Start())
	t.Cleanup(func() {
		// Given the chance, slurmctld ends the helper that it has forked.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	})
}

func (c Cluster) await(t testing.TB, complaint string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(limit) {
			for _, name := range []string{"munged", "slurmctld", "slurmd"} {
				said, _ := os.ReadFile(c.in(name + ".log"))
				t.Logf("%s:\n%s", name, said)
			}
			t.Fatal(complaint)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
