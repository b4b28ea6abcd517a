package worker

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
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

// unfinished reads what it can. The task has failed already, so a further failure is passed over.
func (a attempt) unfinished(job *Job) []Unfinished {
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
		kept = append(kept, Unfinished{Path: file.name, Body: body, Cut: file.size > share})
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
	return io.ReadAll(bothEnds(file, written.size, limit/2))
}

// bothEnds reads so many bytes from each end of a longer file, with a note in place of the rest.
func bothEnds(file io.ReaderAt, size, each int64) io.Reader {
	return io.MultiReader(
		io.NewSectionReader(file, 0, each),
		strings.NewReader(leftOut(size-2*each)),
		io.NewSectionReader(file, size-each, each),
	)
}
