package report

import (
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

const shownReasons = 15

// writeResume says how much is up to date, and why the rest must run.
func writeResume(out *strings.Builder, g *workflow.Graph, resume *schedule.Resume) {
	left := len(resume.Reasons)
	if left == 0 {
		fmt.Fprintf(out, "No task needs to run: %s up to date.\n", Count(resume.UpToDate, "task"))
		if len(resume.Held) > 0 {
			fmt.Fprintf(out, "There is only %s to fetch.\n", Count(len(resume.Held), "file"))
		}
		return
	}
	fmt.Fprintf(out, "%s up to date, and %s to run:\n\n", Count(resume.UpToDate, "task"), Count(left, "task"))
	table(out, reasonRows(g, resume.Reasons))
}

// reasonRows gives each task a row or, where they are many, each step one for each sort of reason.
func reasonRows(g *workflow.Graph, reasons []schedule.Reason) (rows [][]string) {
	type group struct{ step, cause string }
	rowOf := map[group]int{}
	var counts []int
	for _, reason := range reasons {
		key := group{step: reason.ID}
		if task, ok := g.Task(reason.ID); ok && len(reasons) > shownReasons {
			firstTwoWords := strings.Join(strings.SplitN(reason.Why+" ", " ", 3)[:2], " ")
			key = group{g.Workflow.Tasks[task].StepName(), firstTwoWords}
		}
		if _, seen := rowOf[key]; !seen {
			rowOf[key] = len(rows)
			rows = append(rows, []string{reason.ID, reason.Why})
			counts = append(counts, 0)
		}
		counts[rowOf[key]]++
	}
	for i, n := range counts {
		if n > 1 {
			rows[i][1] += fmt.Sprintf("; likewise %d more of its step", n-1)
		}
	}
	if len(rows) > shownReasons {
		rows = append(rows[:shownReasons], []string{"…", "--json gives every task's reason"})
	}
	return rows
}
