package milp

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// variable is an index into a program's variables.
type variable int32

type term struct {
	factor float64
	of     variable
}

// sum is a linear expression.
type sum []term

func (s sum) plus(factor float64, v variable) sum {
	if factor == 0 {
		return s
	}
	return append(s, term{factor, v})
}

func (s sum) plusAll(factor float64, other sum) sum {
	for _, t := range other {
		s = s.plus(factor*t.factor, t.of)
	}
	return s
}

// tidy returns the sum with each variable once, as the LP format wants.
func (s sum) tidy() (merged sum) {
	for _, t := range slices.SortedStableFunc(slices.Values(s), func(a, b term) int { return int(a.of - b.of) }) {
		if last := len(merged) - 1; last >= 0 && merged[last].of == t.of {
			merged[last].factor += t.factor
		} else {
			merged = append(merged, t)
		}
	}
	return merged
}

type column struct {
	name   string
	most   float64
	binary bool
}

type row struct {
	name  string
	left  sum
	sense string
	right float64
}

// program is a mixed-integer linear program to be minimised. No variable is negative.
type program struct {
	columns   []column
	rows      []row
	objective sum
}

func (p *program) newVariable(c column) variable {
	p.columns = append(p.columns, c)
	return variable(len(p.columns) - 1)
}

func (p *program) newBinary(name string) variable { return p.newVariable(column{name, 1, true}) }

func (p *program) newNumber(name string, most float64) variable {
	return p.newVariable(column{name: name, most: most})
}

// require adds a constraint. Its kind is only for whoever reads the file.
func (p *program) require(kind string, left sum, sense string, right float64) {
	if len(left) > 0 {
		p.rows = append(p.rows, row{kind + "_" + strconv.Itoa(len(p.rows)), left.tidy(), sense, right})
	}
}

// write prints the program in CPLEX's LP format.
func (p *program) write(w io.Writer, comments []string) error {
	out := bufio.NewWriter(w)
	writeSum := func(s sum) {
		for i, t := range s {
			if i%6 == 5 {
				fmt.Fprint(out, "\n   ")
			}
			sign := '+'
			if t.factor < 0 {
				sign = '-'
			}
			fmt.Fprintf(out, " %c %.12g %s", sign, math.Abs(t.factor), p.columns[t.of].name)
		}
	}
	for _, comment := range comments {
		fmt.Fprintln(out, `\`, comment)
	}
	// Naming every variable here fixes their order, which a warm start relies on.
	everything := make(sum, len(p.columns))
	for i := range everything {
		everything[i].of = variable(i)
	}
	fmt.Fprint(out, "Minimize\n objective:")
	writeSum(append(everything, p.objective...).tidy())
	fmt.Fprint(out, "\nSubject To\n")
	for _, r := range p.rows {
		fmt.Fprintf(out, " %s:", r.name)
		writeSum(r.left)
		fmt.Fprintf(out, " %s %.12g\n", r.sense, r.right)
	}
	fmt.Fprintln(out, "Bounds")
	for _, c := range p.columns {
		if !c.binary && !math.IsInf(c.most, 1) {
			fmt.Fprintf(out, " 0 <= %s <= %.12g\n", c.name, c.most)
		}
	}
	fmt.Fprintln(out, "Binaries")
	for _, c := range p.columns {
		if c.binary {
			fmt.Fprintf(out, " %s\n", c.name)
		}
	}
	fmt.Fprintln(out, "End")
	return out.Flush()
}
