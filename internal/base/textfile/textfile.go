// Package textfile reads a file as text. Every file that a user gives Tierwise is read through it.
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

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the most text that a file may hold once it is decompressed.
const MaxBytes = 1 << 30

var (
	errTooLarge = errors.New("it holds more than 1 GiB of text, which is the limit; split it")
	errNotUTF8  = errors.New(`this is not UTF-8 text; save the file as UTF-8 (in Excel: "CSV UTF-8")`)
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Name is what messages call the file at a path.
func Name(path string) string {
	if path == Stdin {
		return "stdin"
	}
	return path
}

// Read returns a file's text as UTF-8, with no byte order mark, and with a line feed in every line's end.
//
// The file may be gzipped. It must be UTF-8, or UTF-16 with a byte order mark. Anything else is refused,
// because a file in a legacy code page does not say which one it is in.
func Read(path string) (string, error) {
	raw, err := readAll(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", Name(path), err)
	}
	return decode(Name(path), raw)
}

func decode(name, raw string) (string, error) {
	if strings.HasPrefix(raw, "PK\x03\x04") {
		return "", fmt.Errorf("%s: this is a zip archive or a spreadsheet; unpack it, or save it as CSV UTF-8", name)
	}
	// After an error, text is what came before the byte at fault.
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), raw)
	good := textPrefix(text)
	if err != nil || len(good) < len(text) {
		line := 1 + strings.Count(withLineFeeds(good), "\n")
		return "", fmt.Errorf("%s:%d: %w", name, line, errNotUTF8)
	}
	return withLineFeeds(text), nil
}

// textPrefix cuts a text at the first fault that the decoder lets through: a NUL, or a byte that is not
// UTF-8 in a file that starts with UTF-8's byte order mark.
func textPrefix(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	if utf8.ValidString(text) {
		return text
	}
	text, _, _ = transform.String(encoding.UTF8Validator, text)
	return text
}

// withLineFeeds converts a text whose lines end in a carriage return alone.
func withLineFeeds(text string) string {
	if strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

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
	magic, _ := buffered.Peek(2) // a shorter file is not gzipped
	if string(magic) == "\x1f\x8b" {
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

func unzip(from io.Reader) (string, error) {
	const damaged = "the gzip data is damaged or cut short: %w"
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return "", fmt.Errorf(damaged, err)
	}
	text, err := readText(unzipped, 1)
	if err != nil && !errors.Is(err, errTooLarge) {
		return "", fmt.Errorf(damaged, err)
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
		total += n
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
