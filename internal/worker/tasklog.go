package worker

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/tierwise/tierwise/internal/store"
)

// TaskLog is what a script wrote at its job's Log, followed by what it printed.
type TaskLog struct {
	// Body is the log, or if it is long, its beginning and its end.
	Body []byte `json:"body"`
	// Whole, unless nil, is a blob in the site's store with all of a long log, after a LogHeading.
	Whole *store.Ref `json:"whole,omitempty"`
}

const (
	// maxLogBody is the size up to which a log travels with the result.
	maxLogBody = 64 << 10
	// printedHeading lies between the two parts of a log that has both.
	printedHeading = "\n[tierwise: the task also printed this]\n"
)

// LogHeading begins the blob of a job's log. No output can equal that blob, so it is safe to remove once it has
// been read.
func LogHeading(job string) string { return "the log of " + job + "\n" }

// End is the last few kilobytes of a log, which may be nil.
func (l *TaskLog) End() string {
	if l == nil {
		return ""
	}
	return strings.ToValidUTF8(string(l.Body[max(0, len(l.Body)-tailSize):]), "\uFFFD")
}

// LogText is the most of a job's log that the result itself holds. Without a Log, which the worker of an earlier
// Tierwise does not send, that is the end of the output.
func (r *Result) LogText() []byte {
	switch {
	case r.Log != nil:
		return r.Log.Body
	case len(r.Tail) >= tailSize:
		return []byte("[tierwise: only the end of the output could be kept]\n" + r.Tail)
	}
	return []byte(r.Tail)
}

// collectLog returns nil if it cannot put the log together, because a task should not fail on account of its log.
func (r *Runner) collectLog(ctx context.Context, t *trial, result *Result) *TaskLog {
	if t.job.Log == "" || result.Exit < 0 || t.outputs == nil {
		return nil
	}
	printed := t.log()
	if result.Logged {
		printed = r.keptLog(t.job.Name)
	}
	file, err := os.CreateTemp(string(t.attempt), "log-")
	if err != nil {
		return nil
	}
	defer os.Remove(file.Name())
	log, isCut, err := t.writeLog(file, printed, result.Tail)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil
	}
	if !isCut {
		return log
	}
	if whole, err := t.outputs.Adopt(ctx, file.Name(), nil); err == nil {
		log.Whole = &whole
	}
	return log
}

// writeLog writes the blob of a log, and returns the part that is to travel with the result.
func (t *trial) writeLog(file *os.File, printed, tail string) (_ *TaskLog, isCut bool, _ error) {
	heading, err := file.WriteString(LogHeading(t.job.Name))
	if err != nil {
		return nil, false, err
	}
	written, err := t.copyWrittenLog(file)
	if err != nil {
		return nil, false, err
	}
	if written > 0 && tail != "" {
		if _, err := file.WriteString(printedHeading); err != nil {
			return nil, false, err
		}
	}
	if err := copyPrinted(file, printed, tail); err != nil {
		return nil, false, err
	}
	end, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, false, err
	}
	whole := io.NewSectionReader(file, int64(heading), end-int64(heading))
	body := io.Reader(whole)
	isCut = whole.Size() > maxLogBody
	if isCut {
		body = bothEnds(whole, whole.Size(), maxLogBody/2)
	}
	text, err := io.ReadAll(body)
	return &TaskLog{Body: text}, isCut, err
}

// copyWrittenLog copies the file that the script has left at the log's path, if there is one. It cuts a long one
// as logFile does.
func (t *trial) copyWrittenLog(to io.Writer) (int64, error) {
	path := t.outputPath(t.job.Log)
	info, _ := os.Stat(path)
	if info == nil || !info.Mode().IsRegular() {
		return 0, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if info.Size() > logLimit {
		return io.Copy(to, bothEnds(file, info.Size(), logLimit/4))
	}
	return io.Copy(to, io.LimitReader(file, info.Size()))
}

func copyPrinted(to io.Writer, path, tail string) error {
	if tail == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
