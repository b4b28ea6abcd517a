package worker

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tierwise/tierwise/internal/store/archive"
)

// Unfinished is a file among the outputs of a task that failed. It travels with the result, so it
// can be read although its site keeps nothing, or has been turned off.
type Unfinished struct {
	Path string `json:"path"`
	// Body is the file, or if Cut is set, its beginning and its end.
	Body []byte `json:"body"`
	Cut  bool   `json:"cut,omitempty"`
	// Whole is where the site keeps all of a file that is cut, or "".
	Whole string `json:"whole,omitempty"`
	// Saved is where the device has put Body, or "".
	Saved string `json:"-"`
}

// The most files and bytes that one result carries.
const (
	maxUnfinishedFiles = 50
	maxUnfinishedBytes = 1 << 20
)

// failedOutputsFolder is where the large outputs of a task's last failure are kept, until it is tried again.
func (r *Runner) failedOutputsFolder(job *Job) string {
	hash := sha256.Sum256([]byte(job.Outputs[0]))
	return filepath.Join(r.dir, "failed", fmt.Sprintf("%.8x", hash))
}

func (r *Runner) dropUnfinished(job *Job) {
	if len(job.Outputs) > 0 && !r.logless {
		_ = archive.Remove(r.failedOutputsFolder(job))
	}
}

// keepUnfinished saves what it can. The task has failed already, so a further failure is passed over.
func (r *Runner) keepUnfinished(job *Job, a attempt, diskHasRoom bool) []Unfinished {
	root, err := os.OpenRoot(a.task())
	if err != nil {
		return nil
	}
	defer root.Close()
	files := writtenFiles(root, job.Outputs)
	var kept []Unfinished
	room := int64(maxUnfinishedBytes)
	for i, file := range files {
		// Smaller files come first, and leave what they do not need to the larger.
		share := room / int64(len(files)-i)
		body, err := readEnds(root, file, share)
		if err != nil {
			continue
		}
		room -= min(share, file.size)
		u := Unfinished{Path: file.name, Body: body, Cut: file.size > share}
		if u.Cut && diskHasRoom && !r.logless {
			u.Whole = r.moveFailedOutput(job, a, file.name)
		}
		kept = append(kept, u)
	}
	return kept
}

type writtenFile struct {
	name string
	size int64
}

// writtenFiles lists, smallest first, the files that are among the outputs or within them, and are
// not empty. If there are too many, logs come before others.
func writtenFiles(root *os.Root, outputs []string) []writtenFile {
	var logs, others []writtenFile
	for _, output := range outputs {
		_ = fs.WalkDir(root.FS(), output, func(name string, _ fs.DirEntry, _ error) error {
			// The walk goes on past whatever cannot be read.
			size := plainFileSize(root, name)
			if size == 0 || !isValidPath(name) {
				return nil
			}
			if IsLog(name) {
				logs = append(logs, writtenFile{name, size})
			} else {
				others = append(others, writtenFile{name, size})
			}
			return nil
		})
	}
	files := append(logs, others...)
	files = files[:min(len(files), maxUnfinishedFiles)]
	slices.SortStableFunc(files, func(a, b writtenFile) int { return cmp.Compare(a.size, b.size) })
	return files
}

// plainFileSize is 0 for anything but a plain file, and for one that cannot be looked at.
func plainFileSize(root *os.Root, name string) int64 {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return 0
	}
	return info.Size()
}

var logName = regexp.MustCompile(`(?i)(^|[^a-z])(logs?|err|stderr)([^a-z]|$)`)

// IsLog reports whether a file's name says that it is a log.
func IsLog(name string) bool { return logName.MatchString(name) }

// readEnds returns a file, or about limit bytes from its two ends.
func readEnds(root *os.Root, written writtenFile, limit int64) ([]byte, error) {
	if written.size <= limit {
		return root.ReadFile(written.name)
	}
	file, err := root.Open(written.name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	half := limit / 2
	first := make([]byte, half)
	last := make([]byte, half)
	_, errFirst := file.ReadAt(first, 0)
	_, errLast := file.ReadAt(last, written.size-half)
	gap := fmt.Appendf(nil, "\n[tierwise: %d bytes left out]\n", written.size-2*half)
	return slices.Concat(first, gap, last), cmp.Or(errFirst, errLast)
}

// moveFailedOutput returns where it has moved a file to, or "".
func (r *Runner) moveFailedOutput(job *Job, a attempt, name string) string {
	from := filepath.Join(a.task(), name)
	to := filepath.Join(r.failedOutputsFolder(job), name)
	if err := moveFile(from, to); err != nil {
		return ""
	}
	return to
}
