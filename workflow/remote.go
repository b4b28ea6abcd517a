package workflow

import "strings"

// BucketScheme begins the name of an object in a bucket.
const BucketScheme = "s3://"

// Remote says which names of files stand for files on other sites than the device.
type Remote struct {
	// Sites may come before ":/" or ":~/" in a name, as in hpc:/scratch/a.fq.
	Sites []string
	// Store is the site through which names that begin with BucketScheme are reached, or "".
	Store string
}

// Location is where a file lies under its real name.
type Location struct {
	Site string
	// Path begins with "/" or "~/". On the store it is the bucket, a slash and the key.
	Path string
}

// Locate reports whether a name is that of a file on another site, and says where that is.
func (r Remote) Locate(name string) (Location, bool) {
	if object, found := strings.CutPrefix(name, BucketScheme); found && r.Store != "" {
		return Location{Site: r.Store, Path: object}, true
	}
	for _, site := range r.Sites {
		rest, hasSite := strings.CutPrefix(name, site)
		if hasSite && (strings.HasPrefix(rest, ":/") || strings.HasPrefix(rest, ":~/")) {
			return Location{Site: site, Path: rest[1:]}, true
		}
	}
	return Location{}, false
}

// Name is the inverse of Locate.
func (r Remote) Name(at Location) string {
	if at.Site == r.Store {
		return BucketScheme + at.Path
	}
	return at.Site + ":" + at.Path
}
