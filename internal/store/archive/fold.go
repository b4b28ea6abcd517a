package archive

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// FoldName returns the same text for names that some disks cannot tell apart: those that differ only in
// case, or in how an accent is encoded.
func FoldName(name string) string { return norm.NFC.String(strings.ToLower(name)) }
