// Package state keeps what runs have done, in a SQLite file in the workflow's .tierwise folder.
//
// Two rules make a crash harmless. An attempt's name is committed before a VM hears of it, so every
// job that can outlive the run can be found again. A result is committed before anything is done
// with it, so a task whose outputs were ever seen or used does not run again.
package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/tierwise/tierwise/internal/base/failure"
)

// FileName is the database's name within the state folder.
const FileName = "state.db"

// ErrNone says that nothing has run in a folder.
var ErrNone = errors.New("nothing has run here")

// State is an open database. It serves one goroutine; a Journal serves many.
type State struct {
	dir  string
	db   *sql.DB
	conn *sql.Conn
	// unlock is nil for a reader.
	unlock func() error
}

// Open takes the folder for this process alone, making it and its database if need be.
func Open(dir string) (*State, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the state folder: %w", err)
	}
	unlock, err := lock(dir)
	if err != nil {
		return nil, err
	}
	s, err := connect(dir, "")
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	s.unlock = unlock
	err = s.examine()
	if err == nil {
		// Nobody else has the lock, so whatever says that it is running was killed.
		err = s.explain(s.exec(`UPDATE runs SET status = 'killed' WHERE status = 'running'`))
	}
	if err == nil {
		err = s.explain(s.settleProject())
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	if ignore := filepath.Join(dir, ".gitignore"); !exists(ignore) {
		_ = os.WriteFile(ignore, []byte("*\n"), 0o666) // only a courtesy
	}
	return s, nil
}

// Read opens a folder's database beside any run that is using it, or returns ErrNone.
func Read(dir string) (*State, error) {
	if !Exists(dir) {
		return nil, ErrNone
	}
	s, err := connect(dir, "")
	// Even a reader needs SQLite's files beside the database. Where there are none and it may not
	// make them, nothing is writing, and the database is whole as it lies.
	if isReadOnly(err) && !exists(filepath.Join(dir, FileName+"-wal")) {
		return connect(dir, "&mode=ro&immutable=1")
	}
	return s, err
}

func codeOf(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return 0
}

func isReadOnly(err error) bool {
	code := codeOf(err) & 0xff
	return code == codes.SQLITE_READONLY || code == codes.SQLITE_CANTOPEN
}

// Exists reports whether a folder has a database.
func Exists(dir string) bool { return exists(filepath.Join(dir, FileName)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func connect(dir, options string) (*State, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	s := &State{dir: filepath.Dir(path)}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_pragma=busy_timeout(10000)" + options}
	s.db, err = sql.Open("sqlite", address.String())
	if err != nil {
		return nil, s.explain(err)
	}
	s.conn, err = s.db.Conn(context.Background())
	if err == nil {
		err = s.migrate(migrations)
	}
	if err != nil {
		_ = s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

// Close frees the folder.
func (s *State) Close() error {
	var errs []error
	if s.conn != nil {
		errs = append(errs, s.conn.Close())
	}
	errs = append(errs, s.db.Close())
	if s.unlock != nil {
		errs = append(errs, s.unlock())
	}
	return errors.Join(errs...)
}

// Dir is the absolute path of the state folder.
func (s *State) Dir() string { return s.dir }

// examine finds damage before a run adds to it.
func (s *State) examine() error {
	var verdict string
	err := s.conn.QueryRowContext(context.Background(), `PRAGMA quick_check(1)`).Scan(&verdict)
	if err == nil && verdict != "ok" {
		err = damage(verdict)
	}
	return s.explain(err)
}

// damage is content that this program cannot have written.
type damage string

func (d damage) Error() string { return string(d) }

// explain names the file, and says what to do about damage.
func (s *State) explain(err error) error {
	if err == nil {
		return nil
	}
	path := filepath.Join(s.dir, FileName)
	code := codeOf(err)
	_, damaged := errors.AsType[damage](err)
	switch {
	case damaged, code&0xff == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB:
		return fmt.Errorf("%s is damaged (%w), and has been left as it is; restore it, or move it away to run every task afresh", path, err)
	case code == codes.SQLITE_FULL, code == codes.SQLITE_IOERR_SHMSIZE:
		return failure.As(failure.Full, fmt.Errorf("%s: %w", path, err))
	case isReadOnly(err):
		return fmt.Errorf("%s: %w; make its folder writable, or work in a copy", path, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
