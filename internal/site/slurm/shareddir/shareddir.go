// Package shareddir is the shared folder through which login nodes and allocations talk. It relies on
// link and rename being atomic, and takes no locks.
package shareddir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tierwise/tierwise/internal/site/vm/spool"
)

// Dir is one project's folder. Names must be those of valid jobs.
type Dir struct {
	claims, results, allocations string
}

// At returns the shared folder in dir.
func At(dir string) Dir {
	return Dir{filepath.Join(dir, "claims"), filepath.Join(dir, "results"), filepath.Join(dir, "allocations")}
}

// Make makes the folders within it.
func (d Dir) Make() error {
	var err error
	for _, folder := range []string{d.claims, d.results, d.allocations} {
		err = errors.Join(err, os.MkdirAll(folder, 0o700))
	}
	return err
}

// Claim says who has used up a job's name. The first claim stands, so a name runs at most once.
type Claim struct {
	// Allocation is where the job runs. "" bars it from running.
	Allocation string `json:"allocation,omitempty"`
	// Task is the same for every attempt at one task.
	Task string `json:"task,omitempty"`
	// Fresh means that the job had all of the allocation's time before it.
	Fresh bool `json:"fresh,omitempty"`
}

// Barred reports whether the job was given up, or has been forgotten.
func (c Claim) Barred() bool { return c.Allocation == "" }

// Claim takes a name, and reports whether it was free.
func (d Dir) Claim(name string, c Claim) (bool, error) {
	return create(filepath.Join(d.claims, name), c)
}

// ClaimOn returns nil if the name is free.
func (d Dir) ClaimOn(name string) (*Claim, error) {
	return read[Claim](filepath.Join(d.claims, name))
}

// Bar keeps a job from beginning, unless it has begun, and returns the claim that stands.
func (d Dir) Bar(name string) (Claim, error) {
	// Reading first needs no room on the disk.
	claim, err := d.ClaimOn(name)
	if claim == nil && err == nil {
		var won bool
		won, err = d.Claim(name, Claim{})
		if won || err != nil {
			return Claim{}, err
		}
		claim, err = d.ClaimOn(name)
	}
	if claim == nil {
		return Claim{}, errors.Join(fmt.Errorf("the claim on job %s cannot be read", name), err)
	}
	return *claim, nil
}

// Record says how a job ended, unless that has been said.
func (d Dir) Record(name string, r spool.Record) error {
	_, err := create(filepath.Join(d.results, name), r)
	return err
}

// Recorded returns the names that have a record, in order.
func (d Dir) Recorded() ([]string, error) { return list(d.results) }

// RecordOf returns nil if the job has no record.
func (d Dir) RecordOf(name string) (*spool.Record, error) {
	return read[spool.Record](filepath.Join(d.results, name))
}

// Forget drops a job's record, if it has one. Its name stays used up.
func (d Dir) Forget(name string) error {
	path := filepath.Join(d.results, name)
	if _, err := os.Stat(path); err != nil {
		return unlessAbsent(err)
	}
	return errors.Join(replace(filepath.Join(d.claims, name), Claim{}), unlessAbsent(os.Remove(path)))
}

// Sweep frees the names that were barred before a given time.
func (d Dir) Sweep(ctx context.Context, before time.Time) {
	entries, _ := os.ReadDir(d.claims)
	for _, entry := range entries {
		if ctx.Err() != nil {
			return
		}
		if info, err := entry.Info(); err != nil || info.ModTime().After(before) {
			continue
		}
		if claim, _ := d.ClaimOn(entry.Name()); claim != nil && claim.Barred() {
			_ = os.Remove(filepath.Join(d.claims, entry.Name()))
		}
	}
}
