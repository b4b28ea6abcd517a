package platformfile

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"
)

func TestTheSchemaListsTheKeysThatAreRead(t *testing.T) {
	text, err := os.ReadFile("../../../schemas/platform.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var schema struct {
		Defs struct {
			Site struct{ Properties map[string]json.RawMessage }
		} `json:"$defs"`
	}
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	listed := slices.Sorted(maps.Keys(schema.Defs.Site.Properties))
	read := slices.Sorted(slices.Values(siteKeys.names()))
	if !slices.Equal(listed, read) {
		t.Errorf("the schema lists %q, and the reader takes %q", listed, read)
	}
}
