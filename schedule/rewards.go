package schedule

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/tierwise/tierwise/internal/base/textfile"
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
	if file.Version < 2 {
		file.rescaleVersion1()
	}
	return &file.RewardTable, nil
}

// rescaleVersion1 keeps each cell's mean reward for a round. A gain is the discounted sum of those
// rewards, and version 1 discounted less.
func (t *RewardTable) rescaleVersion1() {
	const discountThen, discountNow = 0.8, 0.3
	for i := range t.Rewards {
		t.Rewards[i].Gain *= (1 - discountThen) / (1 - discountNow)
	}
}
