package state

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver

	"github.com/tierwise/tierwise/internal/base/failpoint"
)

// database is one connection to the SQLite file in a state folder.
type database struct {
	// dir is absolute.
	dir  string
	pool *sql.DB
	conn *sql.Conn
	// sawProvenance is set once that table is known to exist.
	sawProvenance bool
}

// connect opens the database and brings its format up to date. The options are added to its URL.
func connect(dir, options string) (*database, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	db := &database{dir: filepath.Dir(path)}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_pragma=busy_timeout(10000)" + options}
	db.pool, err = sql.Open("sqlite", address.String())
	if err != nil {
		return nil, db.explain(err)
	}
	db.conn, err = db.pool.Conn(context.Background())
	if err != nil {
		_ = db.close()
		return nil, db.explain(err)
	}
	if err := db.migrate(migrations); err != nil {
		_ = db.close()
		return nil, db.explain(err)
	}
	return db, nil
}

func (db *database) close() error {
	var err error
	if db.conn != nil {
		err = db.conn.Close()
	}
	return errors.Join(err, db.pool.Close())
}

// checkIntegrity finds damage before a run adds to it.
func (db *database) checkIntegrity() error {
	var answer string
	if err := db.queryRow(`PRAGMA quick_check(1)`).Scan(&answer); err != nil {
		return err
	}
	if answer != "ok" {
		return damage(answer)
	}
	return nil
}

func (db *database) exec(query string, args ...any) error {
	_, err := db.conn.ExecContext(context.Background(), query, args...)
	return err
}

func (db *database) queryRow(query string, args ...any) *sql.Row {
	return db.conn.QueryRowContext(context.Background(), query, args...)
}

// each calls visit for each row of a query.
func (db *database) each(visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.conn.QueryContext(context.Background(), query, args...)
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

// names reads a query of one column.
func (db *database) names(query string) (names []string, err error) {
	err = db.each(func(rows *sql.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	}, query)
	return names, db.explain(err)
}

// transact commits all that change does, or none of it.
func (db *database) transact(change func() error) error {
	if err := failpoint.Write(FileName); err != nil {
		return err
	}
	if err := db.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	if err := db.commitAfter(change); err != nil {
		_ = db.exec(`ROLLBACK`) // some errors have rolled back already
		return err
	}
	failpoint.Step("committed")
	return nil
}

func (db *database) commitAfter(change func() error) error {
	if err := change(); err != nil {
		return err
	}
	failpoint.Step("about to commit")
	return db.exec(`COMMIT`)
}
