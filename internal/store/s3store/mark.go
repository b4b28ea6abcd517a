package s3store

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/store"
)

// The names of a mark's fields in an object's metadata.
const (
	hashField = "tierwise-hash"
	modeField = "tierwise-mode"
	etagField = "tierwise-etag"
	sealField = "tierwise-seal"
)

// mark is metadata that says that a run wrote an object. It appears with the object, so it is there even if
// the run died before it could note that.
type mark struct {
	// hash is that of the file, or of the folder that the object is part of.
	hash store.Hash
	mode fs.FileMode
	// etag is what the object's ETag will be, or "" if that cannot be known beforehand.
	etag string
}

// metadata ties a mark to one project, path and size, as a user's copy of an object keeps its metadata.
func (u *userFiles) metadata(m mark, at location, size int64) map[string]string {
	return map[string]string{
		hashField: string(m.hash),
		modeField: strconv.FormatUint(uint64(m.mode.Perm()), 8),
		etagField: cmp.Or(m.etag, unknownETag),
		sealField: string(stampOf(fmt.Sprintln(u.root, at.path(), size, m.hash))),
	}
}

// unknownETag is there because some services take no empty value.
const unknownETag = "unknown"

// markOn returns an object's mark, and whether it has one that fits it.
func (u *userFiles) markOn(o object) (mark, bool) {
	if o.header == nil {
		return mark{}, false
	}
	fields := o.header.Metadata
	mode, err := strconv.ParseUint(fields[modeField], 8, 9)
	m := mark{hash: store.Hash(fields[hashField]), mode: fs.FileMode(mode), etag: fields[etagField]}
	isSealed := err == nil && fields[sealField] == u.metadata(m, o.location, o.size)[sealField]
	etagFits := m.etag == unknownETag || m.etag == strings.Trim(o.etag, `"`) || o.hasRandomETag()
	return m, isSealed && etagFits
}

// isOutdatedBy reports whether the publication that left the mark has been noted, with a stamp. Then only the
// stamp counts, because some programs keep an object's metadata when they edit it.
func (m mark) isOutdatedBy(noted store.Observation) bool {
	return noted.Stamp != "" && noted.Hash == m.hash
}

// md5 returns the ETag if it is the MD5 of the content, which a copy then shares, and otherwise "".
func (o object) md5() string {
	etag := strings.Trim(o.etag, `"`)
	if len(etag) != 2*md5.Size || o.hasRandomETag() {
		return ""
	}
	return etag
}

func (o object) hasRandomETag() bool {
	return strings.HasPrefix(string(o.header.ServerSideEncryption), "aws:kms")
}
