package archive

import (
	"encoding/base64"
	"encoding/binary"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Dates are when a file, or each file in a folder, was modified. They travel beside the content, so
// that equal content still has one hash.
type Dates struct {
	// Newest is the latest of them, in nanoseconds since 1970, or 0 if they are unknown.
	Newest int64 `json:"modified,omitempty"`
	// Ages says by how much each file in a folder is older than Newest. The ages are varints in the order
	// of Walk, encoded as base64. A file beyond the end of the list has the age 0.
	Ages string `json:"ages,omitempty"`
}

// maxAges keeps Ages to about a megabyte.
const maxAges = 100_000

// NewDates takes the time of a file, or those of the plain files in a folder.
func NewDates(times []int64) Dates {
	if len(times) == 0 {
		return Dates{}
	}
	dates := Dates{Newest: slices.Max(times)}
	if len(times) > 1 && len(times) <= maxAges {
		var ages []byte
		for _, t := range times {
			ages = binary.AppendUvarint(ages, uint64(dates.Newest-t))
		}
		dates.Ages = base64.StdEncoding.EncodeToString(ages)
	}
	return dates
}

// Restore gives these dates to a file or a folder. It reports no error, because some disks do not let dates
// be set.
func (d Dates) Restore(path string, isFolder bool) {
	if d.Newest == 0 {
		return
	}
	_ = os.Chtimes(path, time.Time{}, time.Unix(0, d.Newest))
	if !isFolder {
		return
	}
	next := d.Sequence()
	_ = Walk(path, KeepLinks, func(path, _ string, info fs.FileInfo) error {
		if info.Mode().IsRegular() {
			_ = os.Chtimes(path, time.Time{}, next())
		}
		return nil
	})
}

// Sequence returns a function that gives the date of each plain file in turn, in the order of Walk.
func (d Dates) Sequence() (next func() time.Time) {
	ages, _ := base64.StdEncoding.DecodeString(d.Ages)
	return func() time.Time {
		age, size := binary.Uvarint(ages)
		ages = ages[max(0, size):]
		return time.Unix(0, d.Newest-int64(age))
	}
}
