package state

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
)

// Project names this folder's part of each remote site. It starts as a hash of where the folder is,
// so that one deleted by hand and made again finds its old part, and then moves with the folder.
func (s *State) Project() (id string, err error) {
	err = s.conn.QueryRowContext(context.Background(), `SELECT id FROM project`).Scan(&id)
	return id, s.explain(err)
}

// settleProject gives a new folder its name. A copy gets one too, and gives up the jobs of its
// original, which it would otherwise take over or stop.
func (s *State) settleProject() error {
	var id, former string
	err := s.conn.QueryRowContext(context.Background(), `SELECT id, dir FROM project`).Scan(&id, &former)
	if err != nil && !errors.Is(err, sql.ErrNoRows) || former == s.dir {
		return err
	}
	copied := id != "" && Exists(former) && !sameFile(filepath.Join(former, FileName), filepath.Join(s.dir, FileName))
	if id == "" || copied {
		host, _ := os.Hostname()
		sum := sha256.Sum256([]byte(host + "\x00" + s.dir))
		id = hex.EncodeToString(sum[:6])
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
