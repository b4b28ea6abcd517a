package state

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/tierwise/tierwise/internal/store"
)

// The table is made by the first run that needs it, so that a state without it can still be read
// where it cannot be written. A row's name is a path, or else a task's id.
const inPlaceTable = `CREATE TABLE IF NOT EXISTS in_place (
	workflow TEXT NOT NULL, name TEXT NOT NULL, is_path INTEGER NOT NULL, record TEXT NOT NULL,
	PRIMARY KEY (workflow, name, is_path)) WITHOUT ROWID`

// InPlace is what runs have recorded of the files that a workflow's tasks use in place.
type InPlace struct {
	// Files holds those that tasks have written, by path. A path within the workflow's folder is relative to it.
	Files map[string]FileHistory
	Tasks map[string]TaskRecord
}

// FileHistory is what tasks have done to a file.
type FileHistory struct {
	// Origin is its stamp before any of them wrote it, and Stamp is how a run last left it.
	Origin string  `json:"origin"`
	Stamp  string  `json:"stamp"`
	Writes []Write `json:"writes,omitempty"`
	// Base is a file of the user's as it was before tasks appended to it.
	Base store.Ref `json:"base,omitzero"`
	// Content is what the file held at Stamp. It is hashed as a run ends.
	Content store.Ref `json:"content,omitzero"`
}

// Write is one task's change to a file.
type Write struct {
	Task string `json:"task"`
	// Stamp is how it left the file, and names that version from then on.
	Stamp string `json:"stamp"`
	Undo  Undo   `json:"undo,omitempty"`
	// Size is for Truncate. Copy is for Restore, and is relative to the file's folder.
	Size int64  `json:"size,omitempty"`
	Copy string `json:"copy,omitempty"`
	// Added is what an append added. It is hashed as a run ends.
	Added store.Ref `json:"added,omitzero"`
}

// Undo is how to get back what a file held before a write.
type Undo string

// The ways to undo a write.
const (
	// Irreversible means that the earlier content is gone.
	Irreversible Undo = ""
	Remove       Undo = "remove"
	Truncate     Undo = "truncate"
	Restore      Undo = "restore"
	// Leave is for a new file that may be someone else's, since the task named only its folder.
	Leave Undo = "leave"
	// SetAside is for a file that may hold something of the user's, which cannot be told from the rest.
	SetAside Undo = "set aside"
)

// TaskRecord is what a task found when it last ran.
type TaskRecord struct {
	// Fingerprint is a hash of the versions of its files, and of its variables. It is "" if the result does not count.
	Fingerprint string `json:"saw"`
	// Wrote lists the paths that it has been seen to write, where its command leaves that open.
	Wrote []string `json:"wrote,omitempty"`
}

// NothingInPlace is what a first run starts from.
func NothingInPlace() InPlace {
	return InPlace{Files: map[string]FileHistory{}, Tasks: map[string]TaskRecord{}}
}

// InPlace reads the records of the workflow whose file has the given name.
func (s *State) InPlace(workflow string) (InPlace, error) {
	records := NothingInPlace()
	tables, err := s.names(`SELECT name FROM sqlite_schema WHERE name = 'in_place'`)
	if err != nil || tables == nil {
		return records, err
	}
	err = s.each(func(rows *sql.Rows) error {
		var name, text string
		var isPath bool
		if err := rows.Scan(&name, &isPath, &text); err != nil {
			return damagedRecord(name)
		}
		if isPath {
			return decodeInto(records.Files, name, text)
		}
		return decodeInto(records.Tasks, name, text)
	}, `SELECT name, is_path, record FROM in_place WHERE workflow = ?`, workflow)
	return records, s.explain(err)
}

func decodeInto[Record any](records map[string]Record, name, text string) error {
	var record Record
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return damagedRecord(name)
	}
	records[name] = record
	return nil
}

// Endings says when each attempt that counts as a result ended, by its ID.
func (s *State) Endings() (map[int64]time.Time, error) {
	endings := map[int64]time.Time{}
	err := s.each(func(rows *sql.Rows) error {
		var id, ended int64
		err := rows.Scan(&id, &ended)
		endings[id] = time.Unix(0, ended)
		return err
	}, `SELECT id, ended FROM results JOIN attempts ON attempts.id = attempt`)
	return endings, s.explain(err)
}

// ResetInPlace makes these the workflow's only records.
func (j *Journal) ResetInPlace(records InPlace) error {
	if err := j.await(false, statement(inPlaceTable)); err != nil {
		return err
	}
	drop := statement(`DELETE FROM in_place WHERE workflow = ?`, j.workflow)
	return j.await(false, append([]change{drop}, j.inPlaceRows(records)...)...)
}

// SaveInPlace replaces some records, after ResetInPlace.
func (j *Journal) SaveInPlace(records InPlace) error {
	return j.await(false, j.inPlaceRows(records)...)
}

func (j *Journal) inPlaceRows(records InPlace) (rows []change) {
	const insert = `INSERT OR REPLACE INTO in_place VALUES (?, ?, ?, ?)`
	for name, record := range records.Files {
		text, _ := json.Marshal(record) // plain values cannot fail
		rows = append(rows, statement(insert, j.workflow, name, true, string(text)))
	}
	for id, record := range records.Tasks {
		text, _ := json.Marshal(record)
		rows = append(rows, statement(insert, j.workflow, id, false, string(text)))
	}
	return rows
}
