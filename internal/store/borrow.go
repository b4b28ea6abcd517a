package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Dir implements Borrower.
func (f *Folder) Dir(context.Context) (string, error) {
	if f.memory != nil {
		f.memory.lends.Store(true)
	}
	return f.dir, nil
}

// Borrow implements Borrower. It does not see the user's files that a View knows; those are for BorrowFile.
func (f *Folder) Borrow(ctx context.Context, ref Ref, dir string) (bool, error) {
	if !filepath.IsAbs(dir) {
		return false, fmt.Errorf("%q is not the absolute path of a store", dir)
	}
	unlock, err := lockContent(ctx, ref)
	if err != nil {
		return false, err
	}
	defer unlock()
	// Locate promises a path with no links in it.
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return false, ctx.Err()
	}
	lender := &Folder{blobDir: blobDir{dir}}
	if _, err := lender.find(ctx, ref); err != nil {
		return false, ctx.Err()
	}
	// The lender may have borrowed it too, and a search follows only one step.
	theirs, err := lender.readRecord(ref)
	if err != nil {
		return false, err
	}
	err = f.recordLenders(ref, append(theirs.Lenders, dir))
	return err == nil, err
}

func (d *blobDir) recordLenders(ref Ref, dirs []string) error {
	r, err := d.readRecord(ref)
	if err != nil {
		return err
	}
	known := len(r.Lenders)
	for _, dir := range dirs {
		if dir != d.dir && !slices.Contains(r.Lenders, dir) {
			r.Lenders = append(r.Lenders, dir)
		}
	}
	if len(r.Lenders) == known {
		return nil
	}
	return d.writeRecord(ref, r)
}

// BorrowFile implements Borrower.
func (f *Folder) BorrowFile(ctx context.Context, file Placed) (bool, error) {
	if !filepath.IsAbs(file.Path) {
		return false, fmt.Errorf("%q is not an absolute path", file.Path)
	}
	entry, err := statEntry(file.Path, file.Links)
	if err != nil || entry.stamp != file.Stamp {
		return false, ctx.Err()
	}
	// A file that this machine can see may still be closed to its user here.
	opened, err := os.Open(file.Path)
	if err != nil {
		return false, ctx.Err()
	}
	opened.Close()
	err = f.register(ctx, file.Ref, place{Placed: file})
	return err == nil, err
}
