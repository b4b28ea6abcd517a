package slurm_test

import (
	"path/filepath"
	"testing"

	"github.com/tierwise/tierwise/internal/site/sitetest"
	testslurm "github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/test/sshd"
)

func TestConformance(t *testing.T) {
	for _, way := range []string{"directly", "through a login node"} {
		t.Run(way, func(t *testing.T) {
			c := testslurm.Start(t)
			c.Reach.Dir = filepath.Join(c.Reach.Dir, "it's $HOME; 100%j `a b`")
			c.Reach.Options = []string{"--comment=it's; $(text)"}
			spec := siteOf(c.Reach)
			spec.Cores = testslurm.NodeCores
			if way == "directly" {
				t.Setenv("SLURM_CONF", c.Conf)
			} else {
				spec.Reach.Slurm.Dir += `\n`
				spec.Reach.SSH = new(sshd.StartWith(t, "SetEnv SLURM_CONF="+c.Conf+" HOME="+t.TempDir()))
			}
			sitetest.Run(t, spec)
		})
	}
}
