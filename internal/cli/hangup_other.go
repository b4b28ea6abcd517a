//go:build !unix

package cli

import "os"

// readerGone cannot tell where no run is possible.
func readerGone(*os.File) bool { return false }
