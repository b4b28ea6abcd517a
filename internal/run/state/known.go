package state

import (
	"context"
	"database/sql"
	"errors"

	"github.com/tierwise/tierwise/internal/store"
)

// File is what one of the user's files held when last seen.
type File struct {
	store.Observation
	// Written means that a run put that content there; Supplied, that a run took it as an input or a tool.
	Written, Supplied bool
}

// SameRecord reports whether two files are equal in all that the state keeps of them.
func (f File) SameRecord(other File) bool {
	f.Dates, f.Links = other.Dates, other.Links
	return f == other
}

// Known is all that earlier runs left for the next.
type Known struct {
	// Results holds this workflow's attempts that count. Borrowed holds the latest of other
	// workflows in the folder for each output, one of which may be this one under a former name.
	Results, Borrowed map[ResultKey]*Attempt
	// Open are the attempts whose end was never heard.
	Open []*Attempt
	// Copies lists the remote sites that hold each content.
	Copies map[store.Hash][]string
	Files  map[string]File
}

// NothingKnown is what a first run starts from.
func NothingKnown() *Known {
	return &Known{
		Results: map[ResultKey]*Attempt{}, Borrowed: map[ResultKey]*Attempt{},
		Copies: map[store.Hash][]string{}, Files: map[string]File{},
	}
}

// each calls visit for each row of a query.
func (s *State) each(visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := s.conn.QueryContext(context.Background(), query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Known reads what is known for the workflow whose file has the given name.
func (s *State) Known(workflow string) (*Known, error) {
	k := NothingKnown()
	// One transaction, so that a run beside us cannot show half of a change.
	if err := s.exec(`BEGIN`); err != nil {
		return nil, s.explain(err)
	}
	results := func(into map[ResultKey]*Attempt, condition string) error {
		return s.each(func(rows *sql.Rows) error {
			a, err := scanAttempt(rows, false)
			if err == nil {
				into[a.Key()] = a
			}
			return err
		}, `SELECT `+briefColumns+` FROM results JOIN attempts ON attempts.id = attempt WHERE `+condition, workflow)
	}
	err := errors.Join(
		results(k.Results, `workflow = ?`),
		results(k.Borrowed, `workflow != ? AND first_output != '' ORDER BY attempt`),
		s.each(func(rows *sql.Rows) error {
			a, err := scanAttempt(rows, false)
			k.Open = append(k.Open, a)
			return err
		}, `SELECT `+briefColumns+` FROM attempts WHERE state = 'open' AND run IN (SELECT id FROM runs WHERE workflow = ?) ORDER BY id`, workflow),
		s.each(func(rows *sql.Rows) error {
			var hash, site string
			err := rows.Scan(&hash, &site)
			k.Copies[store.Hash(hash)] = append(k.Copies[store.Hash(hash)], site)
			return err
		}, `SELECT hash, site FROM copies`),
		s.each(func(rows *sql.Rows) error {
			var name string
			var f File
			if err := rows.Scan(&name, (*string)(&f.Hash), &f.Size, (*uint32)(&f.Mode), (*string)(&f.Stamp), &f.Written, &f.Supplied); err != nil || f.Validate() != nil {
				return damage("the record of the file " + name + " makes no sense")
			}
			k.Files[name] = f
			return nil
		}, `SELECT name, hash, size, mode, stamp, written, supplied FROM files`),
		s.exec(`COMMIT`))
	return k, s.explain(err)
}

// Emptied records that a site holds nothing and runs nothing.
func (s *State) Emptied(site string) error {
	return s.explain(s.transact(func() error {
		return s.exec(`
			DELETE FROM sites WHERE name = ?1;
			DELETE FROM copies WHERE site = ?1;
			UPDATE attempts SET state = 'dropped' WHERE site = ?1 AND state = 'open'`, site)
	}))
}

// SitesUsed names the remote sites on which runs may have left jobs or files.
func (s *State) SitesUsed() ([]string, error) { return s.names(`SELECT name FROM sites`) }

// names reads a query of one column.
func (s *State) names(query string) (names []string, err error) {
	err = s.each(func(rows *sql.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	}, query)
	return names, s.explain(err)
}
