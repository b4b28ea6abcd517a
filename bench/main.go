// Command bench prints the tables of docs/benchmarks.md, docs/hhrl.md and docs/msr-gnn.md.
//
//	go run ./bench -data DIR [-only TEXT] [-seed N] [-v] TABLE...
//	go run ./bench -data DIR [-quick] [-o FILE.html] papers
//	go run ./bench [-only TEXT] [-mebibytes N] [-touches N] [-inputs N] data
//	go run ./bench [-snakemake PATH] [-only run|read] [-touches N] [-read N] [-turns N] snakemake
//	go run ./bench [-only TEXT] [-seed N] [-runs N] [-v] coverage
//	go run ./bench [-only TEXT] [-seed N] sharing
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// bench prints the tables that were asked for.
type bench struct {
	options
	figures figures
}

type table struct {
	name  string
	print func() error
}

// tables lists every table. Each group of tables is a type, which holds what that group shares.
func (b *bench) tables() []table {
	quality := &qualityTables{&b.options}
	command := &commandTables{&b.options}
	montage := &montageTables{&b.options, &b.figures}
	policy := &policyTables{&b.options, &b.figures}
	population := &populationTables{&b.options, &b.figures}
	testbed := &testbedTables{options: &b.options}
	return []table{
		{"hybrid", func() error { return quality.hybrid(2*time.Second, "home", "campus") }},
		{"paper", func() error { return quality.hybrid(time.Second, "paper") }},
		{"gaps", quality.gaps},
		{"hcsp", quality.hcsp},
		{"sinnen", quality.sinnen},
		{"saga", quality.saga},
		{"cpsat", quality.cpsat},
		{"pools", quality.pools},
		{"sharing", quality.sharing},
		{"scale", command.scale},
		{"montage", montage.montage},
		{"learning", policy.learning},
		{"hhrl", population.hhrl},
		{"gocj", population.gocj},
		{"braun", population.braun},
		{"estimation", population.estimation},
		{"milp", quality.milp},
		{"gnn", policy.gnn},
		{"ablation", policy.ablation},
		{"overhead", command.overhead},
		{"data", command.dataTable},
		{"snakemake", command.snakemakeTable},
		{"coverage", command.coverage},
		{"forecast", testbed.forecast},
		{"real", testbed.realRuns},
		{"slowdown", testbed.slowdown},
		{"testbed", testbed.keepUp},
	}
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b := bench{options: parseFlags()}
	if err := b.choose(flag.Args()); err != nil {
		return err
	}
	// A missing folder must be found before the measuring, not after.
	if _, err := os.Stat(filepath.Dir(b.output)); err != nil {
		return err
	}
	if b.profile != "" {
		file, err := os.Create(b.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return b.runTables()
}

// choose turns the arguments into the names of the tables to print.
func (b *bench) choose(asked []string) error {
	var names []string
	for _, t := range b.tables() {
		names = append(names, t.name)
	}
	if slices.Equal(asked, []string{"all"}) {
		// The testbed is no measurement: it waits for Ctrl-C.
		asked = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "testbed" })
	}
	if i := slices.Index(asked, "papers"); i >= 0 {
		asked = slices.Replace(asked, i, i+1, paperTables...)
		b.output = cmp.Or(b.output, "papers.html")
	}
	unknown := func(name string) bool { return !slices.Contains(names, name) }
	selfContained := []string{"pools", "sharing", "overhead", "data", "snakemake", "coverage"}
	needsData := func(name string) bool { return !slices.Contains(selfContained, name) }
	lacksData := b.data.dir == "" && slices.ContainsFunc(asked, needsData)
	if len(asked) == 0 || lacksData || slices.ContainsFunc(asked, unknown) {
		return fmt.Errorf("usage: go run ./bench -data DIR TABLE..., where a table is all, papers, %s",
			strings.Join(names, ", "))
	}
	b.asked = asked
	return nil
}

// runTables writes the page after each table, so that a later failure loses nothing.
func (b *bench) runTables() error {
	tables := b.tables()
	for _, name := range b.asked {
		fmt.Printf("## %s\n\n", name)
		i := slices.IndexFunc(tables, func(t table) bool { return t.name == name })
		if err := tables[i].print(); err != nil {
			return err
		}
		fmt.Println()
		if err := b.figures.writePage(b.output); err != nil {
			return err
		}
	}
	return nil
}
