package textfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestUnicodeIsRead(t *testing.T) {
	long := strings.Repeat("é日\n", 1000)
	for _, c := range []struct{ name, raw, want string }{
		{"empty", "", ""},
		{"UTF-8", long, long},
		{"UTF-8 with a mark", "\ufeff" + long, long},
		{"a mark alone", "\ufeff", ""},
		{"UTF-16, little end first", "\xff\xfea\x00\xe9\x00", "aé"},
		{"UTF-16, big end first", "\xfe\xff\x00a\x00\xe9", "aé"},
		{"carriage returns", "a\rb\r", "a\nb\n"},
	} {
		got, err := decode("f", c.raw)
		if got != c.want || err != nil {
			t.Errorf("%s: got %.40q, %v", c.name, got, err)
		}
	}
}

func TestOtherEncodingsAreRefusedWithTheLine(t *testing.T) {
	long := strings.Repeat("é日\n", 1000)
	for _, c := range []struct {
		name, raw string
		line      int
	}{
		{"Windows-1252", "a\r\ncaf\xe9\r\nb\r\n", 2},
		{"Windows-1252 in the last byte", "a\ncaf\xe9", 2},
		{"Windows-1252 far down", long + "caf\xe9\n" + long, 1001},
		{"Windows-1252 after UTF-8's mark", "\ufeff" + long + "caf\xe9\n" + long, 1001},
		{"Mac Roman with carriage returns", "a\rb\rcaf\x8e\r", 3},
		{"UTF-16 with no mark", "a\x00\n\x00\xe9\x00", 1},
		{"UTF-32", "\xff\xfe\x00\x00a\x00\x00\x00", 1},
		{"a NUL", "a\nb\x00", 2},
	} {
		_, err := decode("f", c.raw)
		want := fmt.Sprintf(`f:%d: this is not UTF-8 text; save the file as UTF-8 (in Excel: "CSV UTF-8")`, c.line)
		if fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want line %d", c.name, err, c.line)
		}
	}
}
