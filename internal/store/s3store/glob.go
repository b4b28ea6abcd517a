package s3store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Glob implements store.Disk. A pattern that ends in a slash matches folders, and any other matches objects.
func (u *userFiles) Glob(ctx context.Context, pattern string, hidden bool) ([]string, error) {
	name, keyPattern, _ := strings.Cut(pattern, "/")
	if !doublestar.ValidatePattern(keyPattern) {
		return nil, fmt.Errorf("s3://%s: %w; close each bracket and brace", pattern, doublestar.ErrBadPattern)
	}
	alternatives := expandBraces(keyPattern)
	if len(alternatives) > maxAlternatives {
		return nil, fmt.Errorf("s3://%s has more than %d alternatives; use a wildcard", pattern, maxAlternatives)
	}
	b, err := u.bucketNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	var found syncMap[string, bool]
	err = forEach(ctx, alternatives, func(ctx context.Context, plain string) error {
		g := globber{files: u, bucket: b, hidden: hidden, wantsFolders: isFolder(plain), found: &found}
		g.parts = strings.Split(strings.TrimSuffix(plain, "/"), "/")
		if !g.wantsFolders && g.parts[len(g.parts)-1] == anyDepth {
			g.parts = append(g.parts, "*")
		}
		return g.search(ctx)
	})
	if err != nil {
		return nil, err
	}
	paths := slices.Sorted(maps.Keys(found.snapshot()))
	for _, path := range paths {
		if err := checkPath(path); err != nil {
			return nil, fmt.Errorf("matching s3://%s: %w", pattern, err)
		}
	}
	return paths, nil
}

// globber finds the matches of one pattern that has no braces.
type globber struct {
	files        *userFiles
	bucket       *bucket
	parts        []string
	hidden       bool
	wantsFolders bool
	found        *syncMap[string, bool]
}

// search goes down one level of folders at a time, so that it lists none that cannot hold a match.
func (g globber) search(ctx context.Context) error {
	folders := []string{""}
	for depth, part := range g.parts {
		start, isLiteral := literalStart(part)
		if isLiteral && depth < len(g.parts)-1 {
			for i := range folders {
				folders[i] += start + "/"
			}
			continue
		}
		unsearched, err := g.searchTogether(ctx, folders)
		if err != nil {
			return err
		}
		var next syncMap[string, bool]
		err = forEach(ctx, unsearched, func(ctx context.Context, folder string) error {
			return g.bucket.list(ctx, listing{prefix: folder + start, shallow: part != anyDepth}, func(p page) bool {
				g.collect(p)
				for _, inner := range p.folders {
					if g.matches(g.parts[:depth+1], inner) {
						next.set(inner, true)
					}
				}
				// A literal name needs no more than the pages up to it.
				return !isLiteral || p.end <= folder+start+"/"
			})
		})
		if err != nil {
			return err
		}
		folders = slices.Sorted(maps.Keys(next.snapshot()))
	}
	return nil
}

// searchTogether lists many small folders in one pass, which takes fewer requests than a listing of each. It
// stops when that is no longer so, and returns the folders that are left.
func (g globber) searchTogether(ctx context.Context, folders []string) (left []string, err error) {
	if len(folders) <= keysWorthAPage {
		return folders, nil
	}
	left = folders
	prefix := commonPrefix(folders[0], folders[len(folders)-1])
	err = g.bucket.list(ctx, listing{prefix: prefix}, func(p page) bool {
		g.collect(p)
		passed := 0
		for passed < len(left) && (p.isLast || left[passed] < p.end && !strings.HasPrefix(p.end, left[passed])) {
			passed++
		}
		left = left[passed:]
		return passed >= keysWorthAPage && len(left) > 0
	})
	return left, err
}

// collect keeps the matches in a page.
func (g globber) collect(p page) {
	for _, folder := range p.folders {
		g.consider(folder)
	}
	for _, o := range p.objects {
		if g.files.isReserved(o.location) {
			continue
		}
		g.consider(o.key)
		// A folder is there if any key lies within it.
		for i := 0; g.wantsFolders && i < len(o.key); i++ {
			if o.key[i] == '/' {
				g.consider(o.key[:i+1])
			}
		}
	}
}

func (g globber) consider(key string) {
	if isFolder(key) == g.wantsFolders && g.matches(g.parts, key) {
		g.found.set(location{g.bucket, key}.path(), true)
	}
}

func (g globber) matches(parts []string, key string) bool {
	names := strings.Split(strings.TrimSuffix(key, "/"), "/")
	return matchParts(parts, names, g.hidden) && !g.files.isReserved(location{g.bucket, key})
}
