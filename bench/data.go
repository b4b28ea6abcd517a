package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
)

// dataRow is one measurement beside that of its peer, in seconds.
type dataRow struct {
	work, peer   string
	ours, theirs float64
	remark       string
}

// dataCase measures some rows. It gets an empty folder, which is removed afterwards.
type dataCase struct {
	name    string
	measure func(dir string) ([]dataRow, error)
}

// dataBench measures what large files, many tasks and many remote inputs cost.
type dataBench struct {
	*options
	program program
}

// dataTable prints each case that -only selects. One that fails does not keep the others from running.
func (b *commandTables) dataTable() error {
	if min(b.repeats, b.touches, b.inputs) < 1 || b.mebibytes < 1 {
		return errors.New("-repeats, -mebibytes, -touches and -inputs must be at least 1")
	}
	p, err := buildProgram()
	if err != nil {
		return err
	}
	defer p.remove()
	d := dataBench{b.options, p}
	printHeader("work", "tierwise", "peer", "its time", "ratio", "also")
	var failures []error
	for _, c := range []dataCase{
		{"readers", d.readers},
		{"unprivileged", d.unprivilegedReaders},
		{"chain", d.chain},
		{"scp", d.overSSH},
		{"touch", d.touch},
		{"rerun-site", d.rerunOnSite},
		{"rerun-bucket", d.rerunInBucket},
	} {
		if !b.wants(c.name) {
			continue
		}
		if err := d.print(c); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return errors.Join(failures...)
}

// print shows, of each of a case's rows, the repeat with the median ratio.
func (d dataBench) print(c dataCase) error {
	var repeats [][]dataRow
	for range d.repeats {
		dir, err := os.MkdirTemp(d.program.dir, c.name)
		if err != nil {
			return err
		}
		rows, err := c.measure(dir)
		if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
			return err
		}
		repeats = append(repeats, rows)
	}
	for i := range repeats[0] {
		slices.SortFunc(repeats, func(a, b []dataRow) int { return cmp.Compare(a[i].ratio(), b[i].ratio()) })
		r := repeats[len(repeats)/2][i]
		fmt.Printf("| %s | %.2f s | %s | %.2f s | %.2f× | %s |\n",
			r.work, r.ours, r.peer, r.theirs, r.ratio(), r.remark)
	}
	return nil
}

func (r dataRow) ratio() float64 { return r.ours / r.theirs }

func (d dataBench) touch(dir string) ([]dataRow, error) {
	const runs = 7
	own, other, _, err := d.program.compareTouches(dir, d.touches, runs)
	work := fmt.Sprintf("%d `touch` tasks and a join", d.touches)
	return []dataRow{{work: work, ours: own.seconds, peer: "make", theirs: other.seconds}}, err
}
