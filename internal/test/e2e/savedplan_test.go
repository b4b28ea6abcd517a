//go:build unix

package e2e

import "testing"

// A plan that was saved before some tasks were known is made again once they are. The new plan must
// leave out the sites that no run can reach, however well they would do.
func TestTheLibraryPlansAgainOnlyOnSitesThatItCanReach(t *testing.T) {
	const laptop = "sites:\n  laptop: {kind: device}\n"
	tr := newTrial(t, laptop+"  unreachable: {kind: vm, cores: 64, speed: 100}\n", `tasks:
  list: {inputs: source, outputs: rows.csv, run: cp source rows.csv, where: device}
  use:
    each: {row: {csv: rows.csv}}
    inputs: text
    outputs: "{row.id}.txt"
    runtime: 1h
    run: cp text {outputs}
`)
	write(t, tr.dir, "source", "id\na\nb\n")
	write(t, tr.dir, "text", "first")
	tr.do("plan", ".", "-o", "plan.json").ends(0)
	tr.do("run", ".", "--plan", "plan.json").ends(0)

	write(t, tr.dir, "text", "second")
	tr.do("run", ".", "--plan", "plan.json", "--no-history").ends(0, "planning again")
	if got := string(read(t, tr.dir, "b.txt")); got != "second" {
		t.Errorf("b.txt holds %q, want the new text", got)
	}
}
