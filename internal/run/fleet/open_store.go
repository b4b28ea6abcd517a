package fleet

import (
	"context"

	"github.com/tierwise/tierwise/internal/store/s3store"
	"github.com/tierwise/tierwise/platform"
)

func (f *Fleet) openStore(ctx context.Context, spec *platform.Site) (*member, error) {
	if spec.Reach.S3 != nil {
		return f.openBucket(ctx, spec)
	}
	s, err := f.host(spec).Store(ctx)
	if err != nil {
		return nil, err
	}
	return &member{spec: spec, files: s, shared: s, ended: s.Ended, close: s.Close}, nil
}

func (f *Fleet) openBucket(ctx context.Context, spec *platform.Site) (*member, error) {
	s, err := s3store.Open(ctx, *spec.Reach.S3, f.cfg.Project)
	if err != nil {
		return nil, err
	}
	return &member{spec: spec, files: s, shared: s, ended: never, close: s.Close}, nil
}
