package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// The methods in this file are for the user's own files, under their real names. A location with no site
// is on the device.

// Glob is store.Disk.Glob on a VM or the store.
func (f *Fleet) Glob(ctx context.Context, pattern workflow.Location, hidden bool) (paths []string, err error) {
	err = f.onDisk(ctx, pattern.Site, func(ctx context.Context, c *connection) (err error) {
		paths, err = c.userFiles.Glob(ctx, pattern.Path, hidden)
		return err
	})
	return paths, err
}

// Look is store.Disk.Look on a VM or the store. From then on the site holds the content that it has found.
func (f *Fleet) Look(ctx context.Context, site string, queries []store.Query) (found []store.Finding, err error) {
	err = f.onDisk(ctx, site, func(ctx context.Context, c *connection) (err error) {
		found, err = c.userFiles.Look(ctx, queries)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(found) != len(queries) {
		return nil, at(site, fmt.Errorf("it told of %d files, and was asked about %d", len(found), len(queries)))
	}
	f.links.byName[site].found.add(queries, found)
	return found, nil
}

// Import identifies a file or folder and has its site hold it, without copying or ever changing it. last
// is what was seen there before, if anything.
func (f *Fleet) Import(ctx context.Context, file workflow.Location, last store.Observation) (store.Observation, error) {
	if file.Site == "" {
		return f.device.Disk().Import(ctx, file.Path, last)
	}
	found, err := f.Look(ctx, file.Site, []store.Query{{Path: file.Path, Last: last}})
	switch {
	case err != nil:
		return store.Observation{}, err
	case found[0].Absent:
		return store.Observation{}, at(file.Site, fmt.Errorf("%s: %w", file.Path, fs.ErrNotExist))
	case found[0].Problem != "":
		return store.Observation{}, at(file.Site, errors.New(found[0].Problem))
	}
	return found[0].Observation, nil
}

// Publish makes content that a site holds appear at a path there in one step, making parent folders.
// Anything there but what a run has written is set aside. The site still holds the content, for as long
// as the path is left alone.
func (f *Fleet) Publish(
	ctx context.Context, content store.Content, file workflow.Location, written store.Observation,
) (done store.Publication, err error) {
	if file.Site != "" {
		return f.publishElsewhere(ctx, content, file, written)
	}
	done, err = f.device.Disk().Publish(ctx, content, file.Path, written)
	if err != nil {
		return done, fmt.Errorf("writing %s: %w", file.Path, err)
	}
	return done, nil
}

func (f *Fleet) publishElsewhere(
	ctx context.Context, content store.Content, file workflow.Location, written store.Observation,
) (done store.Publication, err error) {
	err = f.onDisk(ctx, file.Site, func(ctx context.Context, c *connection) (err error) {
		if err := c.register(ctx, content.Ref); err != nil {
			return err
		}
		done, err = c.userFiles.Publish(ctx, content, file.Path, written)
		if err != nil && c.spec.IsStore() { // a VM names the path itself
			return fmt.Errorf("writing %s%s: %w", workflow.BucketScheme, file.Path, err)
		}
		return err
	})
	if err == nil {
		published := []store.Finding{{Observation: done.Observation}}
		f.links.byName[file.Site].found.add([]store.Query{{Path: file.Path}}, published)
	}
	return done, err
}

// Vacate is store.Disk.ClearStale.
func (f *Fleet) Vacate(
	ctx context.Context, content store.Content, file workflow.Location, written store.Observation,
) (setAside string, err error) {
	if file.Site == "" {
		return f.device.Disk().ClearStale(ctx, content, file.Path, written)
	}
	err = f.onDisk(ctx, file.Site, func(ctx context.Context, c *connection) (err error) {
		setAside, err = c.userFiles.ClearStale(ctx, content, file.Path, written)
		return err
	})
	return setAside, err
}

// onDisk is call for a site that must have files of the user's.
func (f *Fleet) onDisk(ctx context.Context, site string, do func(context.Context, *connection) error) error {
	return f.call(ctx, site, func(ctx context.Context, c *connection) error {
		if c.userFiles == nil {
			return errors.New("only a VM, or a store with s3, has files of yours")
		}
		return do(ctx, c)
	})
}
