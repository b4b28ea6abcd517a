package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/sshd"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

// example copies an example's sources, without what an earlier run left among them.
func example(t *testing.T, name string) string {
	t.Helper()
	source := filepath.Join(testenv.Root(), "examples", name)
	dir := t.TempDir()
	entries, err := os.ReadDir(source)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		switch filepath.Ext(entry.Name()) {
		case ".yaml", ".awk", ".sh":
			write(t, dir, entry.Name(), string(read(t, source, entry.Name())))
		}
	}
	return dir
}

func requireAllTiers(t *testing.T, report runReport) {
	t.Helper()
	if done := report.doneOn(); done["laptop"] == 0 || done["server"] == 0 || done["burst"] == 0 {
		t.Errorf("the tasks done on each site are %v, want some on every tier", done)
	}
}

func runAlone(t *testing.T, dir string) {
	t.Helper()
	report, _ := run(t, dir, "--solver", "local")
	if report.doneOn()["laptop"] != len(report.Tasks) {
		t.Errorf("the run on the device alone used %v", report.doneOn())
	}
}

func sshKey(reach platform.SSH) string {
	return fmt.Sprintf("ssh: {host: %s, config: %q, dir: %q}", reach.Host, reach.Config, reach.Dir)
}

// sshPlatform is threeTiers with a real sshd as the VM.
func sshPlatform(t *testing.T) string {
	t.Helper()
	reach := sshd.Start(t)
	return threeTiers(sshKey(reach))
}

func TestLogsExample(t *testing.T) {
	spread := example(t, "logs")
	alone := example(t, "logs")
	report, said := run(t, spread)
	requireAllTiers(t, report)
	if !strings.Contains(said, "stand-ins with example prices") {
		t.Errorf("the output does not say that the sites are stand-ins:\n%s", said)
	}
	runAlone(t, alone)
	requireSame(t, "report.txt", spread, alone)
	if rows := strings.Count(string(read(t, spread, "report.txt")), " 50000 "); rows != 7 {
		t.Errorf("the report accounts for all requests on %d days, want 7", rows)
	}
}

func montage(t *testing.T, tiles ...string) string {
	t.Helper()
	testenv.Program(t, "mProjectPP")
	dir := example(t, "montage")
	if out, err := command(t, dir, "sh", append([]string{"prepare.sh"}, tiles...)...).CombinedOutput(); err != nil {
		t.Fatalf("prepare.sh: %v\n%s", err, out)
	}
	return dir
}

func TestMontageOfRealTilesOverSSH(t *testing.T) {
	tiles, err := filepath.Abs(testenv.Shared(t, "data", "montage"))
	if err != nil {
		t.Fatal(err)
	}
	spread := montage(t, tiles)
	alone := montage(t, tiles)
	write(t, spread, "platform.yaml", sshPlatform(t))
	// Pins make images cross between every two tiers, whatever the solver would prefer.
	pinned := strings.NewReplacer(
		"\n  project:\n", "\n  project:\n    where: function\n",
		"\n  fit:\n", "\n  fit:\n    where: vm\n",
		"\n  correct:\n", "\n  correct:\n    where: device\n",
		"\n  add:\n", "\n  add:\n    where: vm\n",
		"\n  view:\n", "\n  view:\n    where: function\n",
	).Replace(string(read(t, spread, "workflow.yaml")))
	write(t, spread, "workflow.yaml", pinned)

	report, said := run(t, spread)
	requireAllTiers(t, report)
	if n := strings.Count(said, "relayed through laptop"); n != 1 {
		t.Errorf("the relay between the VM and the store is said %d times:\n%s", n, said)
	}
	runAlone(t, alone)
	requireSame(t, "mosaic.fits", spread, alone)
	requireSame(t, "mosaic.png", spread, alone)
	if got, want := read(t, spread, "region.hdr"), read(t, tiles, "region.hdr"); string(got) != string(want) {
		t.Errorf("the mosaic does not cover the four tiles:\n%s", got)
	}
}

func TestMontageMatchesSyntheticBackgrounds(t *testing.T) {
	dir := montage(t)
	run(t, dir, "--keep-all")
	// prepare.sh raises the sky by 3 from each tile to the next.
	rows := strings.Split(strings.TrimSpace(string(read(t, dir, "work", "corrections.tbl"))), "\n")[1:]
	if len(rows) != 6 {
		t.Fatalf("the corrections are %q, want six", rows)
	}
	var previous float64
	for i, row := range rows {
		var id, slopeX, slopeY, level float64
		if _, err := fmt.Sscan(row, &id, &slopeX, &slopeY, &level); err != nil {
			t.Fatal(err)
		}
		if step := level - previous; i > 0 && (step < 2.5 || step > 3.5) {
			t.Errorf("tile %d is corrected by %g more than the one before, want about 3", i, step)
		}
		previous = level
	}
}
