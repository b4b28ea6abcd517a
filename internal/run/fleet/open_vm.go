package fleet

import (
	"context"

	"github.com/tierwise/tierwise/internal/site/ssh"
	"github.com/tierwise/tierwise/internal/site/vm"
	"github.com/tierwise/tierwise/internal/site/vm/peer"
	"github.com/tierwise/tierwise/platform"
)

func (f *Fleet) openVM(ctx context.Context, spec *platform.Site) (*member, error) {
	_, _, err := peer.SplitAddress(spec.Address)
	if err != nil {
		return nil, err
	}
	var s *vm.Site
	switch reach := spec.Reach; {
	case reach.Slurm != nil:
		s, err = f.dialSlurm(ctx, spec)
	case reach.Local:
		s, err = f.host(spec).VM(ctx, f.cfg.silence())
	default:
		s, err = ssh.Dial(ctx, *reach.SSH, f.sshWorker())
	}
	if err != nil {
		return nil, err
	}
	return vmMember(spec, s), nil
}

func (f *Fleet) sshWorker() ssh.Worker {
	return ssh.Worker{Executable: f.cfg.Executable, Project: f.cfg.Project, Silence: f.cfg.silence()}
}
