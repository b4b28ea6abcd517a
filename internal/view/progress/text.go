package progress

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// escaped spells out whatever could move the cursor, recolour the terminal or reorder a line.
func escaped(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		isInvalid := r == utf8.RuneError && size == 1
		isASCIIControl := r < utf8.RuneSelf && unicode.IsControl(r)
		switch {
		case r == '\t':
			out.WriteString("    ")
		case isInvalid || isASCIIControl:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

// lines splits text into escaped lines. Of a line that redraws itself, only the last state stays.
func lines(text string) []string {
	var out []string
	for line := range strings.Lines(strings.TrimRight(text, "\r\n")) {
		line = strings.TrimRight(line, "\r\n")
		out = append(out, escaped(line[strings.LastIndexByte(line, '\r')+1:]))
	}
	return out
}

// clip shortens escaped text to a number of terminal columns.
func clip(text string, columns int) string {
	if columns <= 0 {
		return ""
	}
	return runewidth.Truncate(text, columns, "…")
}

// writeSome writes a line for each of the first items, and counts the rest.
func writeSome[T any](w io.Writer, items []T, most int, line func(T) string) {
	for _, item := range items[:min(len(items), most)] {
		fmt.Fprintf(w, "  %s\n", line(item))
	}
	if more := len(items) - most; more > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
