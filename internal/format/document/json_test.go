package document

import (
	"fmt"
	"strings"
	"testing"
)

func TestJSONValuesKeepTheirTextAndLine(t *testing.T) {
	doc := &Document{path: "f", source: "\n{\"a\":\n [\n1e3, \"x\",\r\n\n \"\\u00e9\\n\\ud800\", null,\n{}\n]}\n"}
	if err := parseJSON(doc); err != nil {
		t.Fatal(err)
	}
	list := doc.Root().Get("a")
	got := fmt.Sprint(doc.Root().Line(), " ", list.Line())
	for item := range list.Items() {
		got += fmt.Sprintf(" %d:%s", item.Line(), item.Raw())
	}
	if want := "2 3 4:1e3 4:x 6:é\n\ufffd 6: 7:"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFaultsInJSONNameTheirLine(t *testing.T) {
	for _, c := range []struct{ text, start, end string }{
		{"{\"a\": 1\n\n\"b\": 2}", "f:3: not valid JSON: ", ""},
		{"{\"a\": [1,\n2}}", "f:2: not valid JSON: ", ""},
		{"{\"a\": 1,\n{}: 2}", "f:2: not valid JSON: ", ""},
		{"{\"a\":\n\"C:\\data\"}", "f:2: not valid JSON: ", `write a backslash as \\`},
		{"{\"a\":\n[1,\n2", "f:3: not valid JSON: the file ends", "cut short"},
		{"{\"a\": 1}\n\n}", "f:3: not valid JSON: more follows", ""},
	} {
		got := fmt.Sprint(parseJSON(&Document{path: "f", source: c.text}))
		if !strings.HasPrefix(got, c.start) || !strings.HasSuffix(got, c.end) {
			t.Errorf("%q gave %s", c.text, got)
		}
	}
}
