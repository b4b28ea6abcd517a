package store

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// An object in the user's bucket could be hashed only by downloading it. So it is named by its version: a
// prefix that no real hash has, a hash of its path, and a hash of its ETag.
const (
	versionPrefix = "0000000000000000"
	versionPart   = 12 // bytes
)

// VersionRef names one version of an object.
func VersionRef(path, etag string, size int64) Ref {
	return Ref{Hash: Hash(versionPrefix + shortSum(path) + etagSum(etag)), Size: size}
}

// IsVersion reports whether the Ref comes from VersionRef. Only the size of such content can be checked.
func (r Ref) IsVersion() bool { return strings.HasPrefix(string(r.Hash), versionPrefix) }

// Version is the part of a Ref from VersionRef that stands for the ETag: the start of its SHA-256.
func (r Ref) Version() string { return string(r.Hash[len(r.Hash)-2*versionPart:]) }

// HasETag reports whether a Ref from VersionRef is for the version with this ETag.
func (r Ref) HasETag(etag string) bool { return strings.HasSuffix(string(r.Hash), etagSum(etag)) }

func etagSum(etag string) string { return shortSum(strings.Trim(etag, `"`)) }

func shortSum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:versionPart])
}

// admits reports whether bytes whose real Ref is actual can be those that r names.
func (r Ref) admits(actual Ref) bool { return r == actual || r.IsVersion() && r.Size == actual.Size }
