package s3store

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/workflow"
)

// userFiles is the user's own objects, in any bucket that the store's keys reach.
type userFiles struct{ *Store }

// UserFiles gives access to the user's own objects. None of their bytes pass through this process.
func (s *Store) UserFiles() store.Disk { return userFiles{s} }

// place is an object that holds some content for as long as it has this stamp.
type place struct {
	path  string
	stamp store.Hash
}

// Register implements store.Disk. It passes over folders, as only a packed blob can serve one.
func (u userFiles) Register(_ context.Context, files []store.Placed) error {
	for _, file := range files {
		if err := cmp.Or(checkPath(file.Path), file.Validate()); err != nil {
			return err
		}
		if !isFolder(file.Path) {
			u.remember(file.Ref, place{file.Path, file.Stamp})
		}
	}
	return nil
}

func (s *Store) remember(ref store.Ref, p place) {
	s.places.update(ref, func(known map[string]store.Hash) map[string]store.Hash {
		if known == nil {
			known = map[string]store.Hash{}
		}
		known[p.path] = p.stamp
		return known
	})
}

// placesOf returns where content was last known to lie.
func (s *Store) placesOf(ref store.Ref) (places []place) {
	s.places.read(ref, func(known map[string]store.Hash) {
		for path, stamp := range known {
			places = append(places, place{path, stamp})
		}
	})
	return places
}

// anyProjectsKey matches, after the store's prefix, what any project keeps there.
var anyProjectsKey = regexp.MustCompile(
	`^[^/]+/(blobs/[0-9a-f]{64}|uploads/([A-Z2-7]{26}|padding)|records/(folder|drafts)-[0-9a-f]{32})$`)

// isReserved reports whether a key or a folder is the store's own, or has been set aside.
func (s *Store) isReserved(l location) bool {
	if slices.Contains(strings.Split(l.key, "/"), workflow.AsideFolder) {
		return true
	}
	rest, isUnderPrefix := strings.CutPrefix(l.key, s.prefix)
	if l.bucket.name != *s.bucket || !isUnderPrefix {
		return false
	}
	return l.key == s.root || s.isStoreKey(&l.key) || anyProjectsKey.MatchString(rest)
}
