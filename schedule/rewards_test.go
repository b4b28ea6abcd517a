package schedule_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/schedule"
)

func readTable(t *testing.T, text []byte) *schedule.RewardTable {
	t.Helper()
	table, err := schedule.ReadRewardTable(testenv.File(t, "table.json", string(text)))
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

func TestARewardThatWouldNeverBeUsedIsRefused(t *testing.T) {
	for _, c := range []struct{ reward, want string }{
		{`{"state": "far/high", "action": "PSO"}`, `the action "PSO" must be one of ga, aco, pso, fpso`},
		{`{"state": "far/high"}`, `the action ""`},
		{`{"state": "far", "action": "pso"}`, `the state "far" must be a gap`},
		{`{"state": "distant/high", "action": "pso"}`, `the state "distant/high"`},
		{`{"state": "far/high ", "action": "pso"}`, `the state "far/high "`},
		{`{"state": "far/high", "action": "ga"}`, `it has the same state and action as reward 1`},
	} {
		text := `{"version": 2, "rewards": [{"state": "far/high", "action": "ga"}, ` + c.reward + `]}`
		_, err := schedule.ReadRewardTable(testenv.File(t, "table.json", text))
		if err == nil || !strings.Contains(err.Error(), "table.json: reward 2: "+c.want) {
			t.Errorf("%s: got %v", c.reward, err)
		}
	}
}
