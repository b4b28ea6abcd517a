package fleet

import (
	"context"

	"github.com/tierwise/tierwise/internal/store/s3store"
	"github.com/tierwise/tierwise/platform"
)

func (o *opener) openStore(ctx context.Context, spec *platform.Site) (*connection, error) {
	if spec.Reach.S3 != nil {
		return o.openBucket(ctx, spec)
	}
	s, err := o.localHost(spec).Store(ctx)
	if err != nil {
		return nil, err
	}
	return &connection{spec: spec, files: s, collector: s, shared: s, ended: s.Ended, close: s.Close}, nil
}

func (o *opener) openBucket(ctx context.Context, spec *platform.Site) (*connection, error) {
	s, err := s3store.Open(ctx, *spec.Reach.S3, o.cfg.Project)
	if err != nil {
		return nil, err
	}
	return &connection{
		spec: spec, files: s, collector: s, userFiles: s.UserFiles(), shared: s, ended: never, close: s.Close,
	}, nil
}
