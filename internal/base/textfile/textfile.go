// Package textfile loads a file as UTF-8 text, however it was saved.
package textfile

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// MaxBytes is the most text that a file may hold once it is decompressed.
const MaxBytes = 1 << 30

var errTooLarge = errors.New("it holds more than 1 GiB of text, which is the limit; split it")

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Text is a file's content as UTF-8, with a line feed in every line's end.
type Text struct {
	// Path is what messages call the file.
	Path, Body string
	Warnings   []string
}

// Read is Load for those who have no use for warnings.
func Read(path string) (string, error) {
	text, err := Load(path)
	return text.Body, err
}

// Load reads a file. It undoes gzip, UTF-16 and Windows-1252, and drops a byte order mark.
func Load(path string) (Text, error) {
	body, err := readAll(path)
	if path == Stdin {
		path = "stdin"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return Text{}, fmt.Errorf("%s: %w", path, err)
	}
	return decode(path, body)
}

func decode(path, body string) (text Text, err error) {
	text.Path = path
	switch {
	case strings.HasPrefix(body, "\xff\xfe"), strings.HasPrefix(body, "\xfe\xff"):
		body, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().String(body)
	case strings.HasPrefix(body, "PK\x03\x04"):
		return text, fmt.Errorf("%s: this is a zip archive or a spreadsheet; unpack it, or save it as CSV", path)
	// A file that is UTF-8 in part is damaged, and no other encoding would mend it.
	case !utf8.ValidString(body) && !strings.ContainsFunc(body, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError }):
		text.Warnings = []string{fmt.Sprintf("%s:%d: this is not UTF-8, so it is read as Windows-1252; save it as UTF-8 if its letters come out wrong", path, lineOf(body, firstNonText(body)))}
		body, err = charmap.Windows1252.NewDecoder().String(body)
	}
	if err != nil {
		return text, fmt.Errorf("%s: %w", path, err)
	}
	if at := firstNonText(body); at >= 0 {
		return text, fmt.Errorf("%s:%d: this is not UTF-8 text; save the file as UTF-8", path, lineOf(body, at))
	}
	text.Body = strings.TrimPrefix(body, "\ufeff")
	if !strings.Contains(strings.TrimSuffix(text.Body, "\n"), "\n") {
		text.Body = strings.ReplaceAll(strings.ReplaceAll(text.Body, "\r\n", "\n"), "\r", "\n")
	}
	return text, nil
}

func lineOf(text string, at int) int { return 1 + strings.Count(text[:at], "\n") }

func readAll(path string) (string, error) {
	file := os.Stdin
	if path != Stdin {
		var err error
		file, err = os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
	}
	buffered := bufio.NewReader(file)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		return unzip(buffered)
	}
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() > MaxBytes {
		return "", errTooLarge
	}
	return readText(buffered, info.Size()+1)
}

func unzip(from io.Reader) (text string, err error) {
	unzipped, err := gzip.NewReader(from)
	if err == nil {
		text, err = readText(unzipped, 1)
	}
	if err != nil && !errors.Is(err, errTooLarge) {
		err = fmt.Errorf("the gzip data is damaged or cut short: %w", err)
	}
	return text, err
}

// readText reads in pieces and joins them once, which needs far less memory than a growing buffer.
// Text that is shorter than the first piece is not copied at all.
func readText(from io.Reader, firstPiece int64) (string, error) {
	var pieces []string
	for size, total := firstPiece, int64(0); ; size = 1 << 20 {
		var piece strings.Builder
		piece.Grow(int(size))
		n, err := io.CopyN(&piece, from, size)
		pieces = append(pieces, piece.String())
		total = total + n
		switch {
		case total > MaxBytes:
			return "", errTooLarge
		case errors.Is(err, io.EOF):
			return strings.Join(pieces, ""), nil
		case err != nil:
			return "", err
		}
	}
}

// firstNonText finds a NUL or a byte that is not UTF-8, or returns -1.
func firstNonText(text string) int {
	if utf8.ValidString(text) {
		return strings.IndexByte(text, 0)
	}
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], "\ufffd") {
			return at
		}
	}
	return -1
}
