package lambda

import (
	"os"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// scratchVariable names a folder to use, and to empty, in place of /tmp.
const scratchVariable = "TIERWISE_LAMBDA_TMP"

// scratch is a folder that belongs to this instance alone, or "" if there is none.
type scratch string

// ownedScratch gives /tmp only on Lambda itself. Under an emulator it is somebody's own, and on
// managed instances several calls share it.
func ownedScratch(getenv func(string) string) scratch {
	if dir := getenv(scratchVariable); dir != "" {
		return scratch(dir)
	}
	start := getenv("AWS_LAMBDA_INITIALIZATION_TYPE")
	logStream := getenv("AWS_LAMBDA_LOG_STREAM_NAME")
	emulated := logStream == "" || logStream == "$LATEST"
	if !emulated && (start == "on-demand" || start == "provisioned-concurrency") {
		return "/tmp"
	}
	return ""
}

// take returns an empty folder for one call, and the means to clear up after it.
func (s scratch) take() (dir string, clean func(), err error) {
	if s == "" {
		dir, err = os.MkdirTemp("", "tierwise-lambda-")
		return dir, func() { _ = archive.Remove(dir) }, err
	}
	// A call that Lambda killed has left its files.
	s.empty()
	return string(s), s.empty, nil
}

// empty removes what it can. The rest is only wasted room.
func (s scratch) empty() { _ = archive.Empty(string(s)) }
