//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

const callset = "results/filtered.vcf.gz"

// variantsTrial is a variant-calling pipeline with its steps spread over three sites.
func variantsTrial(t *testing.T, pipeline string) (tr trial, env string) {
	cluster := slurm.Start(t)
	sites := fmt.Sprintf(`sites:
  laptop: {kind: device, cores: 2}
  server: {kind: vm, cores: 2, %s}
  cluster: {kind: vm, cores: 4, slurm: {partition: %s, dir: %q}}
`, sshKey(sshd.Start(t)), cluster.Reach.Partition, cluster.Reach.Dir)

	workflow := string(read(t, pipeline, "released.yaml"))
	pins := map[string]string{"bwa_index": "laptop", "map": "server", "bai": "laptop", "call": "cluster"}
	for step, site := range pins {
		heading := "\n  " + step + ":\n"
		workflow = strings.Replace(workflow, heading, heading+"    where: "+site+"\n", 1)
	}
	return newTrial(t, sites, workflow), "MIN_QUAL=20 SLURM_CONF=" + cluster.Conf
}

func TestVariantCallsEqualSnakemakes(t *testing.T) {
	for _, name := range []string{"bwa", "samtools", "wgsim", "bcftools", "snakemake"} {
		testenv.Program(t, name)
	}
	pipeline := testenv.Shared(t, "pipelines", "variants")
	tr, env := variantsTrial(t, pipeline)
	reference := t.TempDir()
	outputOf(t, reference, "bash", filepath.Join(pipeline, "make_data.sh"), ".", "1", "2")
	tr.check(os.CopyFS(tr.dir, os.DirFS(reference)))
	outputOf(t, reference, "snakemake", "--cores", "2", "--snakefile", filepath.Join(pipeline, "Snakefile"))

	const reads = "reads/S2_L001_R1.fq.gz"
	whole := string(read(t, tr.dir, reads))
	write(t, tr.dir, reads, whole[:len(whole)/2])
	tr.start(env, "run", ".").ends(1, `task "map[S2.L001]" failed on server`)
	if _, err := os.Stat(filepath.Join(tr.dir, callset)); err == nil {
		t.Error("there is a callset although some reads were cut short")
	}

	write(t, tr.dir, reads, whole)
	tr.start(env, "run", ".").ends(0, "cluster")
	want := outputOf(t, reference, "bcftools", "view", "--no-header", callset)
	got := outputOf(t, tr.dir, "bcftools", "view", "--no-header", callset)
	if got != want || want == "" {
		t.Errorf("the %d calls differ from Snakemake's %d", strings.Count(got, "\n"), strings.Count(want, "\n"))
	}
	t.Logf("%d calls", strings.Count(got, "\n"))

	write(t, tr.dir, reads, whole[:len(whole)/2])
	said := tr.start(env, "run", ".").ends(1, `task "map[S2.L001]" failed on server`)
	_, outdated, _ := strings.Cut(said, "Out of date, from an earlier run:")
	if !strings.Contains(outdated, callset) {
		t.Errorf("the earlier callset is not said to be out of date:\n%s", said)
	}
}
