package store

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// WriteFile is Publish for a file that is no output, such as a log. The store never serves content from it, so the
// user may delete it. write may be called more than once.
func (f *Folder) WriteFile(
	ctx context.Context, path string, written Observation, write func(io.Writer) error,
) (done Publication, err error) {
	path, err = makeParent(path)
	if err != nil {
		return done, err
	}
	unlock, err := f.lockDestination(ctx, path)
	if err != nil {
		return done, err
	}
	defer unlock()
	path, err = destination(ctx, path, Content{}, written)
	if err != nil {
		return done, err
	}
	err = f.withDraft(path, func(parent *os.Root, name string) error {
		file, err := parent.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		if err := errors.Join(write(file), file.Close()); err != nil {
			return err
		}
		return done.install(ctx, filepath.Join(parent.Name(), name), path, written)
	})
	return done, err
}

// install moves a finished draft to path.
func (p *Publication) install(ctx context.Context, draft, path string, written Observation) error {
	inheritGroup(draft, filepath.Dir(path))
	seen, err := IdentifyOutput(ctx, draft, Observation{})
	if err != nil {
		return err
	}
	owner := ownerOf(ctx, path, written, seen.Ref)
	if err := ctx.Err(); err != nil {
		return err
	}
	if owner == ownedByUser {
		p.SetAside, err = SetAside(path)
		if err != nil {
			return err
		}
	}
	if err := replace(draft, path); err != nil {
		return err
	}
	p.Observation = seen
	// The rename has changed the metadata, so the file is hashed when it is next looked at.
	p.Stamp = ""
	return nil
}
