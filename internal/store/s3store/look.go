package s3store

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/store"
	"github.com/tierwise/tierwise/internal/store/archive"
)

// Objects have no permissions, so they are given the usual ones.
const (
	plainMode      fs.FileMode = 0o644
	executableMode fs.FileMode = 0o755
	folderMode                 = fs.ModeDir | 0o755
)

// inquiry is a query on its way to being answered.
type inquiry struct {
	search
	query   store.Query
	finding *store.Finding
}

// Look implements store.Disk. It reads no object, so SizeOnly changes nothing.
func (u *userFiles) Look(ctx context.Context, queries []store.Query) ([]store.Finding, error) {
	findings := make([]store.Finding, len(queries))
	inquiries := make([]*inquiry, len(queries))
	byBucket := map[string][]*search{}
	badBuckets := map[string]error{}
	for i, query := range queries {
		q := &inquiry{query: query, finding: &findings[i]}
		inquiries[i] = q
		name, _, _ := strings.Cut(query.Path, "/")
		q.problem = cmp.Or(checkPath(query.Path), badBuckets[name])
		if q.problem != nil {
			continue
		}
		q.location, q.problem = u.locate(ctx, query.Path)
		switch {
		case isPathError(q.problem):
			badBuckets[name] = q.problem
		case q.problem != nil:
			return nil, q.problem
		case !isFolder(query.Path):
			byBucket[name] = append(byBucket[name], &q.search)
		}
	}
	if err := forEach(ctx, slices.Collect(maps.Values(byBucket)), findAll); err != nil {
		return nil, err
	}
	if err := forEach(ctx, inquiries, u.answer); err != nil {
		return nil, err
	}
	return findings, nil
}

func (u *userFiles) answer(ctx context.Context, q *inquiry) error {
	err := q.problem
	switch {
	case err != nil:
	case isFolder(q.query.Path):
		*q.finding, err = u.lookAtFolder(ctx, q.location, q.query)
	default:
		*q.finding, err = u.lookAtObject(ctx, q.found, q.query)
	}
	q.finding.Resolved = q.query.Path
	if isPathError(err) {
		q.finding.Problem = err.Error()
		return nil
	}
	return err
}

func (u *userFiles) lookAtObject(ctx context.Context, o *object, query store.Query) (_ store.Finding, err error) {
	needsMark := o != nil && o.header == nil && query.Output && o.stamp() != query.Last.Stamp
	if needsMark {
		o, err = o.head(ctx)
	}
	if o == nil {
		return store.Finding{Absent: err == nil}, err
	}
	return store.Finding{Observation: u.identify(*o, query.Last, query.Output), Bytes: o.size}, nil
}

// identify says what an object holds, without reading it.
func (u *userFiles) identify(o object, last store.Observation, isOutput bool) store.Observation {
	seen := store.Observation{
		Ref: store.VersionRef(o.path(), o.etag, o.size), Mode: plainMode, Stamp: o.stamp(), Dates: datesOf(o.modified),
	}
	mark, isMarked := u.markOn(o)
	switch {
	case u.damaged.get(o.path()) == seen.Stamp:
		// It is known not to hold what was published.
	case seen.Stamp == last.Stamp && last.Hash != "":
		seen.Ref = last.Ref
		seen.Mode = cmp.Or(last.Mode, plainMode)
	case isOutput && isMarked && !mark.isOutdatedBy(last):
		seen.Ref = store.Ref{Hash: mark.hash, Size: o.size}
		seen.Mode = mark.mode
	}
	return seen
}

// datesOf keeps whole seconds, since a listing gives a finer time than a HEAD.
func datesOf(modified time.Time) archive.Dates {
	if modified.IsZero() {
		return archive.Dates{}
	}
	return archive.Dates{Newest: modified.Truncate(time.Second).UnixNano()}
}
