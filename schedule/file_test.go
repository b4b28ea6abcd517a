package schedule_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/schedule"
)

func TestAPlanOfAnyLengthIsWrittenWholeAndInOrder(t *testing.T) {
	for _, length := range []int{0, 1, 10_000, 10_001, 45_000} {
		plan := &schedule.Plan{Tasks: make([]schedule.Placement, length)}
		for i := range plan.Tasks {
			plan.Tasks[i].ID = strconv.Itoa(i)
		}
		var text strings.Builder
		if err := plan.Write(&text); err != nil {
			t.Fatal(err)
		}
		var back schedule.Plan
		if err := json.Unmarshal([]byte(text.String()), &back); err != nil || !slices.Equal(back.Tasks, plan.Tasks) {
			t.Errorf("%d of %d tasks came back, or in another order: %v", len(back.Tasks), length, err)
		}
	}
}
