package fleet

import (
	"cmp"
	"context"

	"github.com/tierwise/tierwise/internal/site/slurm"
	"github.com/tierwise/tierwise/internal/site/ssh"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/platform"
)

func (f *Fleet) dialSlurm(ctx context.Context, spec *platform.Site) (*vm.Site, error) {
	role, err := slurm.Role(spec)
	if err != nil {
		return nil, err
	}
	if spec.Reach.SSH != nil {
		login := *spec.Reach.SSH
		w := f.sshWorker()
		login.Dir = cmp.Or(spec.Reach.Slurm.Dir, login.Dir)
		w.Role = role
		return ssh.Dial(ctx, login, w)
	}
	host, err := slurm.Install(ctx, f.host(spec), spec.Reach.Slurm.Dir, f.cfg.Project)
	if err != nil {
		return nil, err
	}
	return host.Worker(ctx, role, f.cfg.silence())
}
