package schedule_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tierwise/tierwise/schedule"
)

func readTable(t *testing.T, text []byte) *schedule.RewardTable {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := schedule.ReadRewardTable(path)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestATableOfVersion1IsRescaledOnce(t *testing.T) {
	table := readTable(t, []byte(`{"version": 1, "rewards": [
		{"state": "far/high", "action": "ga", "gain": 3.5, "diversity": -0.25, "visits": 3},
		{"state": "close/low", "action": "pso", "gain": 1.75, "diversity": 0.01, "visits": 40}]}`))
	want := []schedule.Reward{
		{State: "far/high", Action: "ga", Gain: 1, Diversity: -0.25, Visits: 3},
		{State: "close/low", Action: "pso", Gain: 0.5, Diversity: 0.01, Visits: 40},
	}
	alike := func(a, b schedule.Reward) bool {
		a.Gain = math.Round(a.Gain*1e9) / 1e9
		return a == b
	}
	if !slices.EqualFunc(table.Rewards, want, alike) {
		t.Errorf("got %+v", table.Rewards)
	}
	var saved bytes.Buffer
	if err := table.Write(&saved); err != nil {
		t.Fatal(err)
	}
	if again := readTable(t, saved.Bytes()); !slices.Equal(again.Rewards, table.Rewards) {
		t.Errorf("saved and read again, it is %+v", again.Rewards)
	}
}
