package store

import (
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// A large blob is trusted for as long as its stamp is the one that it had when it was hashed. The stamp is
// kept in a file beside it, since several processes and machines may share a Folder.

// minStampedSize is the size below which hashing a blob costs about as little as keeping a stamp.
const minStampedSize = 1 << 20

const stampSuffix = ".stamp"

// needsStamp is true for a version of any size, since nothing else can vouch for it.
func needsStamp(ref Ref) bool { return ref.Size >= minStampedSize || ref.IsVersion() }

// stampFile is what is kept beside a blob.
type stampFile struct {
	Stamp Hash `json:"stamp"`
	boot
}

// boot is one period for which a machine has been on.
type boot struct {
	Host string `json:"host"`
	ID   string `json:"boot"`
}

var thisBoot = sync.OnceValue(func() boot {
	host, _ := os.Hostname()
	return boot{Host: host, ID: bootID()}
})

// readStamp returns the stamp under which a blob is trusted, or "".
func readStamp(path string) Hash {
	text, err := os.ReadFile(path + stampSuffix)
	if err != nil {
		return ""
	}
	var kept stampFile
	if err := json.Unmarshal(text, &kept); err != nil {
		return ""
	}
	// A machine that lost power may have written a blob's metadata and not its bytes.
	if kept.Host == thisBoot().Host && kept.ID != thisBoot().ID {
		return ""
	}
	return kept.Stamp
}

func writeStamp(path string, stamp Hash) error {
	text, err := json.Marshal(stampFile{Stamp: stamp, boot: thisBoot()})
	if err != nil {
		return err
	}
	return os.WriteFile(path+stampSuffix, text, 0o600)
}

func removeStamp(path string) { _ = os.Remove(path + stampSuffix) }

// carryStamp stamps a blob that was sound when it had the metadata before, and has since only been renamed.
func carryStamp(path string, before metadata) error {
	_, now, err := statOutput(path)
	if err != nil || !now.showsEditsSince(before) {
		return err
	}
	return writeStamp(path, now.stamp)
}

// pastDates are for content whose own dates do not matter. They let it be stamped at once.
func pastDates() archive.Dates { return archive.Dates{Newest: time.Now().Add(-time.Minute).UnixNano()} }
