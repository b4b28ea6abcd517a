package s3store

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// keysWorthAPage is about how many HEADs cost as much as one page of a listing.
	keysWorthAPage = 12
	// Pages come one after another, so many keys are shared among several listings.
	listingsAtOnce   = 8
	minKeysToShareBy = 2000
)

// search is the question of what is at one key, and its answer.
type search struct {
	location
	// found is nil if nothing is there, or if there is a problem.
	found   *object
	problem error
}

// findAll answers searches in one bucket.
func findAll(ctx context.Context, searches []*search) error {
	slices.SortFunc(searches, func(a, b *search) int { return strings.Compare(a.key, b.key) })
	share := max(minKeysToShareBy, len(searches)/listingsAtOnce+1)
	return forEach(ctx, slices.Collect(slices.Chunk(searches, share)), findInOrder)
}

// findInOrder lists where the keys lie close together, and asks for each where they do not. A listing that
// does not pay doubles the number of HEADs before the next, so that few pages are wasted.
func findInOrder(ctx context.Context, left []*search) error {
	heads := 1
	for len(left) > 0 {
		if len(left) < heads+keysWorthAPage {
			heads = len(left)
		}
		if err := forEach(ctx, left[:heads], findByHead); err != nil {
			return err
		}
		after := left[heads-1]
		left = left[heads:]
		// A listing leaves out the key that it starts after.
		for len(left) > 0 && left[0].key == after.key {
			*left[0] = *after
			left = left[1:]
		}
		if len(left) == 0 {
			break
		}
		answered, err := findByListing(ctx, after.key, left)
		left = left[answered:]
		switch {
		case isPathError(err):
			heads = len(left)
		case err != nil:
			return err
		case answered < keysWorthAPage:
			heads = max(2*heads, keysWorthAPage)
		default:
			heads = 1
		}
	}
	return nil
}

func findByHead(ctx context.Context, s *search) (err error) {
	s.found, err = s.head(ctx)
	if isPathError(err) {
		s.problem = err
		return nil
	}
	return err
}

// findByListing answers searches from the first on, for as long as each page answers enough of them.
func findByListing(ctx context.Context, after string, searches []*search) (answered int, err error) {
	prefix := commonPrefix(after, searches[len(searches)-1].key)
	isDeep := func(s *search) bool { return strings.Contains(s.key[len(prefix):], "/") }
	request := listing{prefix: prefix, after: after, shallow: !slices.ContainsFunc(searches, isDeep)}
	err = searches[0].bucket.list(ctx, request, func(p page) bool {
		listed := make(map[string]*object, len(p.objects))
		for i, o := range p.objects {
			if o.etag == "" {
				return false
			}
			listed[o.key] = &p.objects[i]
		}
		before := answered
		for answered < len(searches) && (p.isLast || searches[answered].key <= p.end) {
			searches[answered].found = listed[searches[answered].key]
			answered++
		}
		return answered-before >= keysWorthAPage && answered < len(searches)
	})
	return answered, err
}

// commonPrefix ends at a whole character.
func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(a) && !utf8.RuneStart(a[n]) {
		n--
	}
	return a[:n]
}
