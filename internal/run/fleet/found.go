package fleet

import (
	"cmp"
	"context"
	"sync"

	"github.com/tierwise/tierwise/internal/store"
)

// foundFiles remembers where on a site the user's files have been seen, by their content. A site is told
// of one only when it is needed, so that a run with little to do does not pay for all that it has looked at.
type foundFiles struct {
	mu    sync.Mutex
	byRef map[store.Ref]store.Placed
}

func (ff *foundFiles) add(queries []store.Query, findings []store.Finding) {
	ff.mu.Lock()
	defer ff.mu.Unlock()
	if ff.byRef == nil {
		ff.byRef = map[store.Ref]store.Placed{}
	}
	for i, found := range findings {
		if found.Hash == "" {
			continue
		}
		// Another site that sees the file may have another home folder.
		path := cmp.Or(found.Resolved, queries[i].Path)
		ff.byRef[found.Ref] = store.Placed{Path: path, Observation: found.Observation}
	}
}

// latest returns the last file that was seen to hold some content.
func (ff *foundFiles) latest(ref store.Ref) (store.Placed, bool) {
	ff.mu.Lock()
	defer ff.mu.Unlock()
	file, found := ff.byRef[ref]
	return file, found
}

// register has the site serve those of some contents that lie among the user's files there.
func (c *connection) register(ctx context.Context, refs ...store.Ref) error {
	if c.store != nil {
		return c.store.register(ctx, refs...)
	}
	var files []store.Placed
	for _, ref := range refs {
		file, found := c.found.latest(ref)
		if found && !c.registered.has(ref) {
			files = append(files, file)
		}
	}
	if files == nil {
		return nil
	}
	if err := c.userFiles.Register(ctx, files); err != nil {
		return err
	}
	for _, file := range files {
		c.registered.add(file.Ref)
	}
	return nil
}

// has is Store.Has, with the user's files on the site.
func (c *connection) has(ctx context.Context, ref store.Ref) (bool, error) {
	if err := c.register(ctx, ref); err != nil {
		return false, err
	}
	return c.files.Has(ctx, ref)
}

// refSet is safe for concurrent use.
type refSet struct {
	mu   sync.Mutex
	refs map[store.Ref]bool
}

func (s *refSet) has(ref store.Ref) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refs[ref]
}

func (s *refSet) add(ref store.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refs == nil {
		s.refs = map[store.Ref]bool{}
	}
	s.refs[ref] = true
}

func (s *refSet) remove(refs []store.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ref := range refs {
		delete(s.refs, ref)
	}
}
