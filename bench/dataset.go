package main

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise"
)

// dataset is the folder of benchmark data.
type dataset struct{ dir string }

// find returns the path of a data file, which may be stored with .gz after its name.
func (d dataset) find(parts ...string) string {
	path := filepath.Join(append([]string{d.dir}, parts...)...)
	if _, err := os.Stat(path + ".gz"); err == nil {
		return path + ".gz"
	}
	return path
}

// read hands a data file, unpacked, to parse.
func (d dataset) read(name string, parse func(io.Reader) error) error {
	file, err := os.Open(d.find(name))
	if err != nil {
		return err
	}
	defer file.Close()
	var text io.Reader = file
	if filepath.Ext(file.Name()) == ".gz" {
		text, err = gzip.NewReader(file)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	if err := parse(text); err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	return nil
}

// row is one line of a CSV file.
type row struct{ header, cells []string }

func (r row) text(column string) string {
	if i := slices.Index(r.header, column); i >= 0 {
		return r.cells[i]
	}
	return ""
}

// number is NaN where the cell holds none, so that the gap shows in the table.
func (r row) number(column string) float64 {
	value, err := strconv.ParseFloat(r.text(column), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

func (d dataset) rows(name string) (rows []row, err error) {
	err = d.read(name, func(r io.Reader) error {
		lines, err := csv.NewReader(r).ReadAll()
		for i := 1; i < len(lines); i++ {
			rows = append(rows, row{lines[0], lines[i]})
		}
		return err
	})
	return rows, err
}

// load reads a workflow with one of the platforms in hybrid/platforms.
func (d dataset) load(workflow, platform string) (*tierwise.Project, error) {
	platformFile := d.find("hybrid", "platforms", platform+".json")
	return tierwise.Load(d.find(workflow), tierwise.LoadOptions{Platform: platformFile})
}
