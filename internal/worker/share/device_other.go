//go:build !unix

package share

import "io/fs"

func deviceOf(fs.FileInfo) uint64 { return 0 }
