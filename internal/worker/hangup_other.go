//go:build !linux

package worker

import "os"

func awaitHangUp(*os.File) bool { return false }
