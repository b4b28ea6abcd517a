package archive

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// ManagedFolder returns the folder to use for dir, which Tierwise fills and empties at will. That is dir
// itself, unless the user has made dir a link, as to a larger disk. The link's target may hold the user's
// files too, so Tierwise then keeps to a subfolder of it.
func ManagedFolder(dir string) string {
	if _, err := os.Readlink(dir); err != nil {
		return dir
	}
	absolute, _ := filepath.Abs(dir)
	return filepath.Join(dir, fmt.Sprintf("tierwise-%.6x", sha256.Sum256([]byte(absolute))))
}
