package main

import (
	"cmp"
	"flag"
	"regexp"
	"time"
)

// options are what the command line asks for.
type options struct {
	// asked names the tables to print.
	asked []string
	data  dataset
	// output is the file for the page of figures, and profile the one for a CPU profile.
	output, profile string

	only, solver, model    string
	seed                   uint64
	limit                  time.Duration
	defaultEffort, verbose bool
	largest, episodes      int
	setting

	// These are for the scale table.
	shape, against string

	// These are for the data table.
	mebibytes       int64
	touches, inputs int

	// These are for the snakemake table, which also takes touches.
	snakemake       string
	jobsRead, turns int

	// These are for the cpsat table.
	python  string
	workers int
	// runs is for the coverage table.
	runs int

	// repeats is for the data table and those of the testbed, and the rest only for the latter.
	repeats        int
	stated, steady bool
}

func parseFlags() options {
	var o options
	flag.StringVar(&o.data.dir, "data", "", "the folder of benchmark data")
	flag.StringVar(&o.only, "only", "", "run only the cases whose name matches this regular expression")
	flag.StringVar(&o.solver, "solver", "auto", "the solver to measure")
	flag.Uint64Var(&o.seed, "seed", 1, "the solver's seed")
	seeds := flag.Int("seeds", 0,
		"how many seeds each solver gets, in tables that compare them; by default 30, or 3 with -quick")
	quick := flag.Bool("quick", false, "shrink the papers' experiments to about a minute in all")
	flag.StringVar(&o.output, "o", "",
		"the HTML file for the figures of the papers' experiments; for papers, by default papers.html")
	flag.DurationVar(&o.limit, "time-limit", 0, "replace each table's own solve time")
	flag.BoolVar(&o.defaultEffort, "default-effort", false, "set no time limit, so that results repeat exactly")
	flag.BoolVar(&o.verbose, "v", false, "print a row for every case, also in long tables")
	flag.IntVar(&o.largest, "largest", 1_000_000, "the most tasks in the scale and overhead tables")
	flag.StringVar(&o.shape, "shape", "layered", "in the scale table, the shape of the generated workflows")
	flag.StringVar(&o.against, "against", "", "in the scale table, another build of tierwise to compare with")
	flag.Int64Var(&o.mebibytes, "mebibytes", 1024, "in the data table, the size of a large file")
	flag.IntVar(&o.touches, "touches", 500, "in the data and snakemake tables, how many trivial tasks run")
	flag.IntVar(&o.inputs, "inputs", 10_000, "in the data table, how many remote inputs the smaller rerun has")
	flag.StringVar(&o.snakemake, "snakemake", "snakemake", "in the snakemake table, the Snakemake to use")
	flag.IntVar(&o.jobsRead, "read", 10_000, "in the snakemake table, how many jobs are read and not run")
	flag.IntVar(&o.turns, "turns", 3, "in the snakemake table, how many turns each program has; it gives medians")
	flag.StringVar(&o.python, "python", "python3", "in the cpsat table, a Python that has the package ortools")
	flag.IntVar(&o.workers, "workers", 0, "in the cpsat table, CP-SAT's workers; by default one a core")
	flag.IntVar(&o.runs, "runs", 20, "in the coverage table, how many runs of each workload are counted")
	flag.IntVar(&o.episodes, "episodes", 0, "replace the length of each training in the ablation and learning tables")
	flag.StringVar(&o.model, "model", "", "for the gnn and montage tables, a model file in place of the shipped one")
	flag.IntVar(&o.repeats, "repeats", 1,
		"how often to measure each case of data or on the testbed; tables give medians")
	flag.BoolVar(&o.stated, "stated", false,
		"on the testbed, state runtimes and sizes in the workflows, so that none need be learned")
	flag.BoolVar(&o.steady, "steady", false,
		"on the testbed, charge each real command the CPU time that it took in the first run")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	o.setting = fullSetting()
	if *quick {
		o.setting = quickSetting()
	}
	o.seeds = cmp.Or(*seeds, o.seeds)
	return o
}

// wants reports whether -only selects a case. A bad expression selects nothing.
func (o *options) wants(name string) bool {
	matches, _ := regexp.MatchString(o.only, name)
	return matches
}
