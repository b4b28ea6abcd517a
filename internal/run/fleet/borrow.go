package fleet

import (
	"context"
	"net/url"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/worker"
)

// Between two sites that share a file system nothing is sent. The target borrows the content: it serves it
// from where the source keeps it. The source takes no part in that, and may have been stopped.

// borrow reports whether the target could see the content. If not, it must be sent after all.
func (m *mover) borrow(ctx context.Context, ref store.Ref, source, target *link) (borrowed bool, err error) {
	if !source.spec.SharesFiles(target.spec) || target.cannotBorrow.Load() {
		return false, nil
	}
	dir, err := m.blobsOf(ctx, source)
	if err != nil {
		return false, err
	}
	err = target.with(ctx, func(c *connection) (err error) {
		borrowed, err = c.borrower.Borrow(ctx, ref, dir)
		if borrowed || err != nil {
			return err
		}
		if file, found := m.usersFile(ctx, ref, source); found {
			borrowed, err = c.borrower.BorrowFile(ctx, file)
		}
		return err
	})
	if borrowed {
		target.borrowed.add(ref)
	}
	return borrowed, err
}

// usersFile finds content among the user's own files on a site.
func (m *mover) usersFile(ctx context.Context, ref store.Ref, l *link) (store.Placed, bool) {
	if !l.spec.IsDevice() {
		return l.found.latest(ref)
	}
	file, err := m.links.opener.device.Disk().Find(ctx, ref)
	return file, err == nil
}

// blobsOf is the folder in which a site keeps its blobs. The site is asked only if no run has noted that.
func (m *mover) blobsOf(ctx context.Context, l *link) (dir string, err error) {
	if noted, err := os.ReadFile(l.blobsNote()); err == nil && !l.spec.IsDevice() {
		return string(noted), nil
	}
	err = l.with(ctx, func(c *connection) (err error) {
		dir, err = c.borrower.Dir(ctx)
		return err
	})
	return dir, err
}

// noteBlobs drops its errors, since without the note the site is only asked again.
func (l *link) noteBlobs(ctx context.Context, c *connection) {
	if l.spec.Filesystem == "" || l.spec.IsDevice() {
		return
	}
	if dir, err := c.borrower.Dir(ctx); err == nil {
		_ = os.MkdirAll(filepath.Dir(l.blobsNote()), 0o700)
		_ = os.WriteFile(l.blobsNote(), []byte(dir), 0o600)
	}
}

func (l *link) blobsNote() string {
	return filepath.Join(l.all.cfg.StateDir, "folders", "site-"+url.PathEscape(l.spec.Name))
}

// stopBorrowingIfUnseen is for a job that has missed an input. A cluster's nodes need not see all that its
// login node does. So if the site itself sees all that it has borrowed for the job, it gives that up, and
// gets copies from now on.
func (l *link) stopBorrowingIfUnseen(ctx context.Context, c *connection, job *worker.Job) {
	if !l.spec.QueuesTasks() {
		return
	}
	var borrowed []store.Ref
	for _, input := range job.Inputs {
		if has, _ := c.files.Has(ctx, input.Ref); !has {
			return
		}
		if l.borrowed.has(input.Ref) {
			borrowed = append(borrowed, input.Ref)
		}
	}
	if borrowed == nil {
		return
	}
	wasKnown := l.cannotBorrow.Swap(true)
	if !wasKnown {
		const text = "the nodes of %s cannot see files that its login node can, so those are copied to its folder"
		l.all.cfg.notice(text, l.spec.Name)
	}
	l.borrowed.remove(borrowed)
	_, _ = c.remove(ctx, borrowed, 0) // if that fails, so does the job's next try
}
