package tierwise_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/plan/checker"
	"github.com/tierwise/tierwise/internal/plan/solver"
	"github.com/tierwise/tierwise/internal/test/random"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/schedule"
)

// refereeBatch gathers plans for the outside referee, which then judges them all in one process.
type refereeBatch struct {
	t     *testing.T
	dir   string
	cases strings.Builder
	count int
}

const judgeAll = `
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
import referee
for line in sys.stdin:
    name, *paths = line.rstrip("\n").split("\t")
    try:
        referee.main(paths)
    except SystemExit as verdict:
        print("REFUSED", name, verdict)
`

func (d *refereeBatch) save(write func(io.Writer) error) string {
	d.t.Helper()
	file, err := os.CreateTemp(d.dir, "*.json")
	if err != nil {
		d.t.Fatal(err)
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		d.t.Fatal(err)
	}
	return file.Name()
}

// add plans with every solver. platformFile is "" for a project made in memory.
func (d *refereeBatch) add(name string, project *tierwise.Project, platformFile string, goal schedule.Goal) {
	d.t.Helper()
	workflowFile := d.save(func(w io.Writer) error { return format.WriteWorkflow(w, project.Graph.Workflow) })
	if platformFile == "" {
		platformFile = d.save(func(w io.Writer) error { return format.WritePlatform(w, project.Platform) })
	}
	for _, solver := range solver.Names() {
		opts := tierwise.PlanOptions{Solver: solver, Goal: goal, TimeLimit: 30 * time.Millisecond}
		plan, err := project.Plan(d.t.Context(), opts)
		_, noPlan := errors.AsType[*tierwise.NoPlanError](err)
		if solver == "local" && noPlan {
			continue
		}
		if err != nil {
			d.t.Fatalf("%s, %s: %v", name, solver, err)
		}
		fmt.Fprintf(&d.cases, "%s, %s\t%s\t%s\t%s\n", name, solver, workflowFile, platformFile, d.save(plan.Write))
		d.count++
	}
}

func newRefereeBatch(t *testing.T) *refereeBatch {
	python := testenv.Program(t, "python3")
	tools := testenv.Shared(t, "tools")
	d := &refereeBatch{t: t, dir: t.TempDir()}
	t.Cleanup(func() {
		cmd := exec.Command(python, "-c", judgeAll, tools)
		cmd.Stdin = strings.NewReader(d.cases.String())
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		for line := range strings.Lines(string(out)) {
			if strings.HasPrefix(line, "REFUSED") {
				t.Error(line)
			}
		}
		if passed := strings.Count(string(out), `{"time"`); passed != d.count || passed == 0 {
			t.Errorf("the referee passed %d of %d plans", passed, d.count)
		}
		t.Logf("the referee judged %d plans", d.count)
	})
	return d
}

func TestRefereePassesEverySolverOnTheBenchmarkPlatforms(t *testing.T) {
	d := newRefereeBatch(t)
	for i, workflow := range []string{
		"hybrid/workflows/montage-27.json", "hybrid/workflows/montage-51.json", "hybrid/workflows/montage-79.json",
		"wfinstances/srasearch-chameleon-10a-001.json", "wfinstances/rnaseq-dirt02-001.json.gz",
		"wfinstances/montage-chameleon-2mass-005d-001.json", "wfinstances/bwa-chameleon-small-001.json.gz",
	} {
		for j, name := range []string{"paper", "home", "campus", "classic"} {
			platformFile := testenv.Shared(t, "data", "hybrid", "platforms", name+".json")
			workflowFile := testenv.Shared(t, "data", workflow)
			project, err := tierwise.Load(workflowFile, tierwise.LoadOptions{Platform: platformFile})
			if err != nil {
				t.Fatal(err)
			}
			if name == "classic" && strings.HasPrefix(workflow, "hybrid") {
				continue // these pin a task to the device, and it has none
			}
			weights, _ := schedule.Prefer([]string{"balanced", "time", "energy", "cost"}[(i+j)%4])
			d.add(filepath.Base(workflow)+" on "+name, project, platformFile, schedule.Goal{Weights: weights})
		}
	}
}

func TestRefereePassesEverySolverOnRandomProblems(t *testing.T) {
	d := newRefereeBatch(t)
	for seed := range uint64(100) {
		project, err := tierwise.NewProject(random.Any(seed, 20))
		if err != nil {
			t.Fatal(err)
		}
		d.add(fmt.Sprint("seed ", seed), project, "", schedule.Goal{})
	}
}

func TestCheckerPassesPlansFromOtherSolvers(t *testing.T) {
	for _, c := range [][2]string{{"montage-27", "paper"}, {"montage-79", "campus"}, {"montage-79", "home"}} {
		dir := testenv.Shared(t, "data", "hybrid")
		project, err := tierwise.Load(filepath.Join(dir, "workflows", c[0]+".json"),
			tierwise.LoadOptions{Platform: filepath.Join(dir, "platforms", c[1]+".json")})
		if err != nil {
			t.Fatal(err)
		}
		plan, err := schedule.ReadPlan(filepath.Join(dir, "plans", c[0]+"-"+c[1]+".json"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := checker.Check(project.Graph, project.Platform, plan); err != nil {
			t.Errorf("%v: %v", c, err)
		}
	}
}
