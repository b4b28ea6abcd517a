// Package jsonout streams JSON with keys in the caller's order and line breaks where it asks.
//
// It does not use jsontext's Encoder, which puts either every value on a line of its own or all on one
// line. Exports have one task on each line, so that they can be searched and compared.
package jsonout

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Writer puts in the commas. It keeps the first error for Flush.
type Writer struct {
	out *bufio.Writer
	// follows is set when the next key or value needs a comma before it.
	follows bool
	newline bool
	err     error
}

// New returns a Writer to w.
func New(w io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(w, 64<<10)} }

// Line starts the next key or value on a new line.
func (w *Writer) Line() *Writer {
	w.newline = true
	return w
}

// put ignores errors because the buffer keeps the first one.
func (w *Writer) put(text string) { _, _ = w.out.WriteString(text) }

func (w *Writer) begin() {
	switch {
	case w.follows && w.newline:
		w.put(",\n")
	case w.follows:
		w.put(", ")
	case w.newline:
		w.put("\n")
	}
	w.follows = true
	w.newline = false
}

// Key writes a key, whose value must come next.
func (w *Writer) Key(name string) *Writer {
	w.String(name)
	w.put(": ")
	w.follows = false
	return w
}

// Object writes an object of what fill writes.
func (w *Writer) Object(fill func()) { w.enclose("{", "}", fill) }

// Array writes an array of what fill writes.
func (w *Writer) Array(fill func()) { w.enclose("[", "]", fill) }

func (w *Writer) enclose(opener, closer string, fill func()) {
	w.begin()
	w.put(opener)
	w.follows = false
	fill()
	w.put(closer)
	w.follows = true
}

// String writes a string.
func (w *Writer) String(text string) {
	w.begin()
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(text) // every string can be encoded
		w.put(string(quoted))
		return
	}
	w.put(`"`)
	w.put(text)
	w.put(`"`)
}

// Strings writes an array of strings.
func (w *Writer) Strings(texts []string) {
	w.Array(func() {
		for _, text := range texts {
			w.String(text)
		}
	})
}

// Number writes the shortest digits that read back as x.
func (w *Writer) Number(x float64) {
	if w.err == nil && (math.IsNaN(x) || math.IsInf(x, 0)) {
		w.err = fmt.Errorf("JSON cannot hold the number %v", x)
	}
	w.begin()
	style := byte('f')
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		style = 'e'
	}
	_, _ = w.out.Write(strconv.AppendFloat(w.out.AvailableBuffer(), x, style, -1, 64))
}

// NumberUnless writes a key and a number, unless the number is the key's default.
func (w *Writer) NumberUnless(key string, x, standard float64) {
	if x != standard {
		w.Key(key).Number(x)
	}
}

// StringUnless writes a key and a string, unless the string is empty or the key's default.
func (w *Writer) StringUnless(key, text, standard string) {
	if text != standard && text != "" {
		w.Key(key).String(text)
	}
}

// Flag writes a key with the value true, if it is set.
func (w *Writer) Flag(key string, set bool) {
	if set {
		w.Key(key).begin()
		w.put("true")
	}
}

// Flush ends the last line and reports the first error.
func (w *Writer) Flush() error {
	w.put("\n")
	if err := w.out.Flush(); err != nil {
		return err
	}
	return w.err
}
