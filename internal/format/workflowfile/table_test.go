package workflowfile

import (
	"strings"
	"testing"
)

func FuzzTable(f *testing.F) {
	f.Add("Title\nid;rate\na;0,5\n\"b\";1.234,5\n", "rate")
	f.Add("sep=|\nid|x\r\na|\"1\n2\"\r\n", "")
	f.Fuzz(func(t *testing.T, text, column string) {
		table, err := parseTable("f", text, []string{column}, nil)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, row := range table.rows {
			if len(row) != len(table.columns) || row[0] == "" {
				t.Errorf("the row %q is under the header %q", row, table.columns)
			}
		}
	})
}
