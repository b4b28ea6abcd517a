// Command bench prints the tables of docs/benchmarks.md and docs/papers.md.
//
//	go run ./bench -data DIR [-only TEXT] [-seed N] [-v] TABLE...
//	go run ./bench -data DIR [-quick] [-o FILE.html] papers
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

	"github.com/tierwise/tierwise/internal/view/page"
)

// bench holds what the flags ask for.
type bench struct {
	data, only, solver, ssh, model string
	seed                           uint64
	limit                          time.Duration
	steps, verbose                 bool
	largest, episodes              int
	setting

	// output is the file for the page of sections.
	output   string
	sections []page.Section

	// These are for the tables of the testbed.
	repeats int
	stated  bool
	steady  bool
	asked   []string
	studied []studied
}

type table struct {
	name string
	run  func(*bench) error
}

var tables = []table{
	{"hybrid", func(b *bench) error { return b.hybrid(2*time.Second, "home", "campus") }},
	{"paper", func(b *bench) error { return b.hybrid(time.Second, "paper") }},
	{"hcsp", (*bench).hcsp},
	{"sinnen", (*bench).sinnen},
	{"saga", (*bench).saga},
	{"scale", (*bench).scale},
	{"montage", (*bench).montage},
	{"learning", (*bench).learning},
	{"hhrl", (*bench).hhrl},
	{"gocj", (*bench).gocj},
	{"braun", (*bench).braun},
	{"estimation", (*bench).estimation},
	{"milp", (*bench).milp},
	{"gnn", (*bench).gnn},
	{"ablation", (*bench).ablation},
	{"overhead", (*bench).overhead},
	{"transfer", (*bench).transfer},
	{"forecast", (*bench).forecast},
	{"real", (*bench).realRuns},
	{"slowdown", (*bench).slowdown},
	{"testbed", (*bench).testbed},
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	flag.StringVar(&b.data, "data", "", "the folder of benchmark data")
	flag.StringVar(&b.only, "only", "", "run only the cases whose name matches this regular expression")
	flag.StringVar(&b.solver, "solver", "auto", "the solver to measure")
	flag.Uint64Var(&b.seed, "seed", 1, "the solver's seed")
	seeds := flag.Int("seeds", 0, "how many seeds each solver gets, in tables that compare them; by default 30, or 3 with -quick")
	quick := flag.Bool("quick", false, "shrink the papers' experiments to about a minute in all")
	flag.StringVar(&b.output, "o", "", "the HTML file for the figures of the papers' experiments; for papers, by default papers.html")
	flag.DurationVar(&b.limit, "time-limit", 0, "replace each table's own solve time")
	flag.BoolVar(&b.steps, "default-effort", false, "set no time limit, so that results repeat exactly")
	flag.BoolVar(&b.verbose, "v", false, "print a row for every case, also in long tables")
	flag.IntVar(&b.largest, "largest", 1_000_000, "the most tasks in the scale and overhead tables")
	flag.StringVar(&b.ssh, "ssh", "", "for the transfer table, a value for a VM's ssh key; by default the VM is a local one")
	flag.IntVar(&b.episodes, "episodes", 0, "replace the length of each training in the ablation and learning tables")
	flag.StringVar(&b.model, "model", "", "for the gnn and montage tables, a model file in place of the shipped one")
	flag.IntVar(&b.repeats, "repeats", 1, "how often to measure each case on the testbed; tables give medians")
	flag.BoolVar(&b.stated, "stated", false, "on the testbed, state runtimes and sizes in the workflows, so that none need be learned")
	flag.BoolVar(&b.steady, "steady", false, "on the testbed, charge each real command the CPU time that it took in the first run")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	b.setting = fullSetting()
	if *quick {
		b.setting = quickSetting()
	}
	b.seeds = cmp.Or(*seeds, b.seeds)
	var names []string
	for _, t := range tables {
		names = append(names, t.name)
	}
	asked := flag.Args()
	if slices.Equal(asked, []string{"all"}) {
		// The testbed is no measurement: it waits for Ctrl-C.
		asked = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "testbed" })
	}
	if i := slices.Index(asked, "papers"); i >= 0 {
		asked, b.output = slices.Replace(asked, i, i+1, paperTables...), cmp.Or(b.output, "papers.html")
	}
	b.asked = asked
	if len(asked) == 0 || b.data == "" || slices.ContainsFunc(asked, func(name string) bool { return !slices.Contains(names, name) }) {
		return fmt.Errorf("usage: go run ./bench -data DIR TABLE..., where a table is all, papers, %s", strings.Join(names, ", "))
	}
	if _, err := os.Stat(filepath.Dir(b.output)); err != nil { // before the measuring, not after
		return err
	}
	if *profile != "" {
		file, err := os.Create(*profile)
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

// runTables writes the page after each table, so that a later failure loses nothing.
func (b *bench) runTables() error {
	for _, name := range b.asked {
		fmt.Printf("## %s\n\n", name)
		if err := tables[slices.IndexFunc(tables, func(t table) bool { return t.name == name })].run(b); err != nil {
			return err
		}
		fmt.Println()
		if err := b.writePage(); err != nil {
			return err
		}
	}
	return nil
}
