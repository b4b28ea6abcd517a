package milp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// grace is how long a solver has to write its answer once it is told to stop.
const grace = 2 * time.Second

// The files of one run, in a folder of its own.
const modelFile, startFile, answerFile = "model.lp", "start.sol", "answer.sol"

// backend says how to run one solver and read its answer.
type backend struct {
	name       string
	arguments  func(seconds string, seed string) []string
	writeStart func(w io.Writer, p *program, values []float64)
	// optimal and infeasible match the solver's output, in which objective and bound find those figures.
	optimal, infeasible, objective, bound *regexp.Regexp
	// value matches a variable and its value in the answer, which valid must match too.
	value, valid *regexp.Regexp
	// failsAtLimit marks a solver that may crash, or call a program infeasible, when its time runs out.
	failsAtLimit bool
}

var backends = []backend{
	{
		name: "highs",
		arguments: func(seconds, seed string) []string {
			return []string{
				"--time_limit", seconds, "--random_seed", seed,
				"--read_solution_file", startFile, "--solution_file", answerFile, modelFile,
			}
		},
		writeStart: func(w io.Writer, p *program, values []float64) {
			fmt.Fprint(w, "Model status\nUnknown\n\n# Primal solution values\nFeasible\nObjective 0\n")
			fmt.Fprintln(w, "# Columns", len(values))
			for i, c := range p.columns {
				fmt.Fprintln(w, c.name, values[i])
			}
		},
		optimal:    regexp.MustCompile(`(?m)^\s*Status\s+Optimal`),
		infeasible: regexp.MustCompile(`(?m)^\s*Status\s+(Primal i|I)nfeasible`),
		objective:  regexp.MustCompile(`Primal bound\s+(\S+)`),
		bound:      regexp.MustCompile(`Dual bound\s+(\S+)`),
		value:      regexp.MustCompile(`^(\w+) (\S+)$`),
		valid:      regexp.MustCompile(`Primal solution values\s+Feasible`),
	},
	{
		name: "scip",
		arguments: func(seconds, seed string) []string {
			commands := []string{
				"set limits time", seconds, "set limits gap 0.0001", "set randomization randomseedshift", seed,
				"read", modelFile, "read", startFile, "optimize", "write solution", answerFile, "quit",
			}
			return []string{"-c", strings.Join(commands, " ")}
		},
		writeStart: func(w io.Writer, p *program, values []float64) {
			for i, c := range p.columns {
				if c.binary {
					fmt.Fprintln(w, c.name, values[i])
				} else {
					fmt.Fprintln(w, c.name, "unknown")
				}
			}
		},
		optimal:    regexp.MustCompile(`\[optimal solution found\]|\[gap limit reached\]`),
		infeasible: regexp.MustCompile(`\[infeasible\]`),
		objective:  regexp.MustCompile(`Primal Bound\s+: (\S+)`),
		bound:      regexp.MustCompile(`Dual Bound\s+: (\S+)`),
		value:      regexp.MustCompile(`^(\w+)\s+(\S+)\s+\(obj`),
		valid:      regexp.MustCompile(`objective value:`),
	},
	{
		name: "cbc",
		arguments: func(seconds, seed string) []string {
			return []string{
				modelFile, "timeMode", "elapsed", "sec", seconds, "ratio", "0.0001", "randomCbcSeed", seed,
				"mips", startFile, "solve", "solu", answerFile,
			}
		},
		writeStart: func(w io.Writer, p *program, values []float64) {
			for i, c := range p.columns {
				if c.binary {
					fmt.Fprintln(w, i, c.name, values[i])
				}
			}
		},
		optimal:    regexp.MustCompile(`Result - Optimal`),
		infeasible: regexp.MustCompile(`Result - .*infeasible|Problem is infeasible|Pre-processing says infeasible`),
		objective:  regexp.MustCompile(`Objective value:\s+(\S+)`),
		bound:      regexp.MustCompile(`Lower bound:\s+(\S+)`),
		value:      regexp.MustCompile(`^\W*\d+ (\w+)\s+(\S+)`),
		valid:      regexp.MustCompile(`^(Optimal|Stopped on \S+)( \(within gap tolerance\))? - objective`),
		// CBC 2.10 does so if the limit falls within its preprocessing, which is too useful to turn off.
		failsAtLimit: true,
	},
}

func findBackend(name string) (*backend, error) {
	const cure = "install HiGHS ('conda install -c conda-forge highs', or 'brew install highs') " +
		"or CBC ('apt install coinor-cbc')"
	for i := range backends {
		b := &backends[i]
		if name != "" && name != b.name {
			continue
		}
		if _, err := exec.LookPath(b.name); err == nil {
			return b, nil
		}
		if name == b.name {
			return nil, fmt.Errorf("%s is not on the PATH; %s", name, cure)
		}
	}
	if name != "" {
		return nil, fmt.Errorf("%q is not highs, scip or cbc", name)
	}
	return nil, errors.New("the solver milp needs highs, scip or cbc on the PATH; " + cure)
}

// answer is what a solver found. values is nil if it found nothing.
type answer struct {
	status string
	gap    *float64
	values []float64
}

// run solves a program by the deadline that ctx must have.
func (b *backend) run(ctx context.Context, p *program, start []float64, seed uint64) (answer, error) {
	dir, err := os.MkdirTemp("", "tierwise-milp-")
	if err != nil {
		return answer{}, err
	}
	defer os.RemoveAll(dir)
	modelErr := writeFile(filepath.Join(dir, modelFile), func(w io.Writer) error { return p.write(w, nil) })
	startErr := writeFile(filepath.Join(dir, startFile), func(w io.Writer) error {
		b.writeStart(w, p, start)
		return nil
	})
	if err := errors.Join(modelErr, startErr); err != nil {
		return answer{}, fmt.Errorf("writing the MILP: %w", err)
	}
	until, _ := ctx.Deadline()
	// Solvers look at the clock only now and then, and need a moment to read and write.
	seconds := max(0.01, math.Floor((time.Until(until).Seconds()*0.95-0.1)*100)/100)
	arguments := b.arguments(strconv.FormatFloat(seconds, 'f', 2, 64), strconv.FormatUint(seed%math.MaxInt32, 10))
	cmd := exec.CommandContext(ctx, b.name, arguments...)
	cmd.Dir = dir
	cmd.WaitDelay = grace
	cmd.Cancel = func() error {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil // it is about to stop by itself, and some lose their answer on a signal
		}
		return cmd.Process.Signal(os.Interrupt)
	}
	began := time.Now()
	output, runErr := cmd.CombinedOutput()
	ranOutOfTime := time.Since(began).Seconds() >= seconds
	written, readErr := os.ReadFile(filepath.Join(dir, answerFile))
	a := b.interpret(p, string(output), string(written))
	switch {
	case errors.Is(ctx.Err(), context.Canceled) && a.status == timeLimit:
		a.status = "interrupted"
	case b.failsAtLimit && ranOutOfTime && a.values == nil:
		a = answer{status: timeLimit}
	case ctx.Err() == nil && a.status != infeasible && readErr != nil:
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		lastLines := strings.Join(lines[max(0, len(lines)-5):], "\n  ")
		return answer{}, fmt.Errorf("%s gave no answer (%w):\n  %s", b.name, cmp.Or(runErr, readErr), lastLines)
	}
	return a, nil
}

const timeLimit, infeasible = "time limit", "infeasible"

func (b *backend) interpret(p *program, output, written string) answer {
	a := answer{status: timeLimit}
	number := func(pattern *regexp.Regexp) float64 {
		if found := pattern.FindStringSubmatch(output); found != nil {
			if value, err := strconv.ParseFloat(found[1], 64); err == nil && math.Abs(value) < 1e19 {
				return value
			}
		}
		return math.NaN()
	}
	if b.infeasible.MatchString(output) {
		return answer{status: infeasible}
	}
	if b.optimal.MatchString(output) {
		a.status = "optimal"
		a.gap = new(0.0)
	}
	if objective := number(b.objective); objective > 0 && !math.IsNaN(number(b.bound)) {
		a.gap = new(max(0, 1-number(b.bound)/objective))
	}
	if !b.valid.MatchString(written) {
		return a
	}
	index := make(map[string]int, len(p.columns))
	for i, c := range p.columns {
		index[c.name] = i
	}
	a.values = make([]float64, len(p.columns))
	for line := range strings.Lines(written) {
		if found := b.value.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
			if i, known := index[found[1]]; known {
				a.values[i], _ = strconv.ParseFloat(found[2], 64)
				delete(index, found[1]) // a second mention is its dual value
			}
		}
	}
	return a
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(write(out), out.Flush(), file.Close())
}
