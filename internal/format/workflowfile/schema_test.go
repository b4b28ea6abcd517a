package workflowfile

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"
)

func TestTheSchemaListsTheKeysThatAreRead(t *testing.T) {
	text, err := os.ReadFile("../../../schemas/workflow.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var schema struct {
		Defs struct {
			Step struct{ Properties map[string]json.RawMessage }
		} `json:"$defs"`
	}
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	listed := slices.Sorted(maps.Keys(schema.Defs.Step.Properties))
	read := slices.Sorted(slices.Values(taskKeys))
	if !slices.Equal(listed, read) {
		t.Errorf("the schema lists %q, and the reader takes %q", listed, read)
	}
}
