package archive

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// ManagedFolder returns the folder to use for one that Tierwise fills and empties as it likes. If the user has
// made that a link, as to a larger disk, other things may lie there, so it is a folder within.
func ManagedFolder(dir string) string {
	if _, err := os.Readlink(dir); err != nil {
		return dir
	}
	absolute, _ := filepath.Abs(dir)
	return filepath.Join(dir, fmt.Sprintf("tierwise-%.6x", sha256.Sum256([]byte(absolute))))
}
