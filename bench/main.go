// Command bench prints the tables of docs/benchmarks.md.
//
//	go run ./bench -data DIR [-only TEXT] [-seed N] [-v] TABLE...
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// bench holds what the flags ask for.
type bench struct {
	data, only, solver, ssh, model string
	seed                           uint64
	limit                          time.Duration
	steps, verbose                 bool
	largest, seeds, episodes       int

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
	flag.IntVar(&b.seeds, "seeds", 30, "how many seeds each solver gets, in tables that compare them")
	flag.DurationVar(&b.limit, "time-limit", 0, "replace each table's own solve time")
	flag.BoolVar(&b.steps, "default-effort", false, "set no time limit, so that results repeat exactly")
	flag.BoolVar(&b.verbose, "v", false, "print a row for every case, also in long tables")
	flag.IntVar(&b.largest, "largest", 1_000_000, "the most tasks in the scale and overhead tables")
	flag.StringVar(&b.ssh, "ssh", "", "for the transfer table, a value for a VM's ssh key; by default the VM is a local one")
	flag.IntVar(&b.episodes, "episodes", 300, "the length of each training in the ablation table")
	flag.StringVar(&b.model, "model", "", "for the gnn table, a model file in place of the shipped one")
	flag.IntVar(&b.repeats, "repeats", 1, "how often to measure each case on the testbed; tables give medians")
	flag.BoolVar(&b.stated, "stated", false, "on the testbed, state runtimes and sizes in the workflows, so that none need be learned")
	flag.BoolVar(&b.steady, "steady", false, "on the testbed, charge each real command the CPU time that it took in the first run")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	var names []string
	for _, t := range tables {
		names = append(names, t.name)
	}
	asked := flag.Args()
	if slices.Equal(asked, []string{"all"}) {
		// The testbed is no measurement: it waits for Ctrl-C.
		asked = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "testbed" })
	}
	b.asked = asked
	if len(asked) == 0 || b.data == "" || slices.ContainsFunc(asked, func(name string) bool { return !slices.Contains(names, name) }) {
		return fmt.Errorf("usage: go run ./bench -data DIR TABLE..., where a table is all, %s", strings.Join(names, ", "))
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
	for _, name := range asked {
		fmt.Printf("## %s\n\n", name)
		if err := tables[slices.Index(names, name)].run(&b); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}
