package schedule

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/textfile"
)

// The names that a table may use. A state is a band of the gap and one of diversity, as in "far/high".
var (
	gapBands       = []string{"closest", "closer", "close", "near", "mid", "far"}
	diversityBands = []string{"low", "medium", "high"}
	actions        = []string{"ga", "aco", "pso", "fpso"}
)

type tableFile struct {
	Version int `json:"version"`
	RewardTable
}

// Write prints the table as JSON.
func (t *RewardTable) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(tableFile{RewardTableVersion, RewardTable{append([]Reward{}, t.Rewards...)}})
}

// ReadRewardTable reads what Write has written, in this release or an earlier one.
func ReadRewardTable(path string) (*RewardTable, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var file tableFile
	err = json.Unmarshal([]byte(text), &file)
	switch {
	case file.Version > RewardTableVersion:
		return nil, tooNew(path, "table", file.Version, RewardTableVersion)
	case err != nil:
		return nil, fmt.Errorf("%s: this is not a reward table: %w", path, err)
	case file.Rewards == nil:
		return nil, fmt.Errorf("%s: this is not a reward table: it has no list of rewards", path)
	}
	if err := file.checkCells(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if file.Version < 2 {
		file.rescaleVersion1()
	}
	return &file.RewardTable, nil
}

// checkCells refuses a reward that hhrl would never look up, and so pass over in silence.
func (t *RewardTable) checkCells() error {
	for i, r := range t.Rewards {
		gap, diversity, _ := strings.Cut(r.State, "/")
		earlier := slices.IndexFunc(t.Rewards[:i], func(other Reward) bool {
			return other.State == r.State && other.Action == r.Action
		})
		switch {
		case !slices.Contains(gapBands, gap), !slices.Contains(diversityBands, diversity):
			return fmt.Errorf("reward %d: the state %q must be a gap (%s), a slash and a diversity (%s)",
				i+1, r.State, strings.Join(gapBands, ", "), strings.Join(diversityBands, ", "))
		case !slices.Contains(actions, r.Action):
			return fmt.Errorf("reward %d: the action %q must be one of %s", i+1, r.Action, strings.Join(actions, ", "))
		case earlier >= 0:
			return fmt.Errorf("reward %d: it has the same state and action as reward %d", i+1, earlier+1)
		}
	}
	return nil
}

// rescaleVersion1 keeps each cell's mean reward for a round. A gain is the discounted sum of those
// rewards, and version 1 discounted less.
func (t *RewardTable) rescaleVersion1() {
	const discountThen, discountNow = 0.8, 0.3
	for i := range t.Rewards {
		t.Rewards[i].Gain *= (1 - discountThen) / (1 - discountNow)
	}
}
