package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// snakemakes lists the programs to test with, the newest last.
func snakemakes(t *testing.T) []string {
	programs := filepath.SplitList(os.Getenv("TIERWISE_SNAKEMAKES"))
	if len(programs) == 0 {
		testenv.Missing(t, "Snakemake 7, 8 and 9, listed in TIERWISE_SNAKEMAKES")
	}
	return programs
}

// CI always has Snakemake, so nothing else would show there that a fresh machine can pass.
func TestTestsOfSnakefilesSkipWhereNoSnakemakeIsListed(t *testing.T) {
	t.Setenv("TIERWISE_SNAKEMAKES", "")
	t.Setenv("TIERWISE_TEST_REQUIRE", "")
	t.Run("skipped", func(t *testing.T) { t.Errorf("it went on with %q", snakemakes(t)) })
}

// TestSnakefilesOnEveryVersion has what rests on Snakemake's internals.
func TestSnakefilesOnEveryVersion(t *testing.T) {
	t.Parallel()
	for i, program := range snakemakes(t) {
		t.Run(strconv.Itoa(i), func(t *testing.T) { runSnakefileScripts(t, "every", program) })
	}
}

func TestSnakefiles(t *testing.T) {
	t.Parallel()
	programs := snakemakes(t)
	runSnakefileScripts(t, "newest", programs[len(programs)-1])
}

// runSnakefileScripts gives each script three.yaml, a platform with three local tiers.
func runSnakefileScripts(t *testing.T, folder, snakemake string) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "snakemake", folder),
		Setup: func(env *testscript.Env) error {
			separator := string(os.PathListSeparator)
			env.Setenv("PATH", binDir+separator+filepath.Dir(snakemake)+separator+env.Getenv("PATH"))
			env.Setenv("HOME", t.TempDir())
			return os.WriteFile(filepath.Join(env.WorkDir, "three.yaml"), []byte(threeTiers("local: true")), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "ran": ran, "holds": holds, "settled": settled,
		},
	})
}

// ran requires standard output to be a report in which just these tasks were done, each as id or id@site.
func ran(ts *testscript.TestScript, _ bool, want []string) {
	report, err := parseReport(ts.ReadFile("stdout"))
	ts.Check(err)
	var got []string
	for _, task := range report.Tasks {
		switch {
		case task.State != "done":
		case slices.Contains(want, task.ID):
			got = append(got, task.ID)
		default:
			got = append(got, task.ID+"@"+task.Site)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		ts.Fatalf("the run did %v, want %v", got, want)
	}
}

// holds requires a file to have these words.
func holds(ts *testscript.TestScript, _ bool, args []string) {
	if got := strings.Fields(ts.ReadFile(args[0])); !slices.Equal(got, args[1:]) {
		ts.Fatalf("%s holds %q, want %q", args[0], got, args[1:])
	}
}

// settled requires Snakemake, with these arguments, to find nothing to do.
func settled(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("snakemake", append([]string{"--dry-run"}, args...)...))
	if said := ts.ReadFile("stdout") + ts.ReadFile("stderr"); !strings.Contains(said, "Nothing to be done") {
		ts.Fatalf("Snakemake has more to do:\n%s", said)
	}
}
