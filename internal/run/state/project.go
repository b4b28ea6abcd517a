package state

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
)

// Project names this folder's part of each remote site. The name starts as a hash of the folder's path,
// so a state that is deleted by hand and made again finds its old part. A folder that is moved keeps its name.
func (s *State) Project() (id string, err error) {
	err = s.queryRow(`SELECT id FROM project`).Scan(&id)
	return id, s.explain(err)
}

// FirstProject is the name that a new state folder gets, given its absolute path.
func FirstProject(dir string) string {
	host, _ := os.Hostname()
	sum := sha256.Sum256([]byte(host + "\x00" + dir))
	return hex.EncodeToString(sum[:6])
}

// nameProject gives a new folder its name. A copy gets one too, and gives up the jobs of its
// original, which it would otherwise take over or stop.
func (s *State) nameProject() error {
	var id, former string
	err := s.queryRow(`SELECT id, dir FROM project`).Scan(&id, &former)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if former == s.dir {
		return nil
	}
	copied := id != "" && Exists(former) && !sameFile(filepath.Join(former, FileName), filepath.Join(s.dir, FileName))
	if id == "" || copied {
		id = FirstProject(s.dir)
	}
	return s.transact(func() error {
		return s.exec(`
			DELETE FROM project;
			INSERT INTO project VALUES (?1, ?2);
			UPDATE attempts SET state = 'dropped' WHERE state = 'open' AND ?3`, id, s.dir, copied)
	})
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
