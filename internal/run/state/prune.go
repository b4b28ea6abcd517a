package state

import (
	"database/sql"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tierwise/tierwise/internal/store"
)

// pruneProvenance drops the provenance that no question can reach any more. It keeps that of the results, of
// the attempts that may be running, of what lies under the files' names, and of all their ancestors.
func (db *database) pruneProvenance() error {
	superseded, err := db.supersededAttempts()
	if err != nil || len(superseded) == 0 {
		return err
	}
	if err := db.spareMakers(superseded); err != nil {
		return err
	}
	if err := db.spareAncestors(superseded); err != nil || len(superseded) == 0 {
		return err
	}
	list, _ := json.Marshal(slices.Sorted(maps.Keys(superseded))) // plain values cannot fail
	return db.transact(func() error {
		return db.exec(`DELETE FROM provenance WHERE attempt IN (SELECT value FROM json_each(?))`, string(list))
	})
}

func (db *database) supersededAttempts() (map[int64]bool, error) {
	superseded := map[int64]bool{}
	err := db.each(func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		superseded[id] = true
		return err
	}, `SELECT attempt FROM provenance WHERE attempt NOT IN (SELECT attempt FROM results)
		AND attempt NOT IN (SELECT id FROM attempts WHERE state = 'open')`)
	return superseded, err
}

// spareMakers takes out the latest attempt that made what lies under each name, which a result that has been
// revoked, or has not been delivered, leaves there.
func (db *database) spareMakers(superseded map[int64]bool) error {
	type version struct {
		name string
		hash store.Hash
	}
	latest := map[version]int64{}
	err := db.each(func(rows *sql.Rows) error {
		var id int64
		var v version
		err := rows.Scan(&id, &v.name, (*string)(&v.hash))
		latest[v] = max(latest[v], id)
		return err
	}, `SELECT attempt, files.name, files.hash
		FROM provenance CROSS JOIN attempts ON attempts.id = attempt
		CROSS JOIN json_each(record, '$.outputs') AS output CROSS JOIN files ON files.name = output.value
		WHERE attempt NOT IN (SELECT attempt FROM results) AND instr(attempts.outputs, files.hash)
		AND NOT EXISTS (SELECT 1 FROM results JOIN attempts AS newer ON newer.id = results.attempt
			WHERE results.key = attempts.first_output AND instr(newer.outputs, files.hash))`)
	for _, id := range latest {
		delete(superseded, id)
	}
	return err
}

// spareAncestors takes out the attempts that any other builds on. A parent's id is below its child's, so one
// pass from the top finds them all.
func (db *database) spareAncestors(superseded map[int64]bool) error {
	return db.each(func(rows *sql.Rows) error {
		var id int64
		var text sql.RawBytes
		var parents []int64
		if err := rows.Scan(&id, &text); err != nil || superseded[id] {
			return err
		}
		if err := json.Unmarshal(text, &parents); err != nil {
			return damagedAttempt(id)
		}
		for _, parent := range parents {
			delete(superseded, parent)
		}
		return nil
	}, `SELECT attempt, parents FROM provenance WHERE parents != 'null' ORDER BY attempt DESC`)
}
