package sheet

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Header holds the headings as they were written.
type Header []string

// Column is where a heading was found. The zero Column is an absent one.
type Column struct {
	Heading string
	// Unit is what the heading adds to the name: "ms" for "Time (ms)" or "time_ms".
	Unit string

	index int
}

// Exists reports whether the sheet has the column.
func (c Column) Exists() bool { return c.Heading != "" }

// Cell is the row's text in a column with no spaces around it, or "" if the column is absent.
func (r Row) Cell(c Column) string {
	if !c.Exists() {
		return ""
	}
	return strings.TrimSpace(r.Cells[c.index])
}

// Has reports whether Find would meet one of the names.
func (h Header) Has(isUnit func(string) bool, names ...string) bool {
	column, _ := h.Find(isUnit, names...)
	return column.Exists()
}

// Find returns the column with the earliest of the names, whatever its letter case, spaces and
// punctuation. A heading may end in a unit: anything in brackets, or a last word that isUnit accepts.
// isUnit is nil for a column of text. Two columns with that name are an error.
func (h Header) Find(isUnit func(string) bool, names ...string) (found Column, err error) {
	for _, name := range names {
		for i, heading := range h {
			unit, ok := match(heading, fold(name), isUnit)
			if ok && found.Exists() {
				const twice = "the columns %q and %q both give the %s; remove or rename one"
				return found, fmt.Errorf(twice, found.Heading, heading, name)
			}
			if ok {
				found = Column{heading, unit, i}
			}
		}
		if found.Exists() {
			break
		}
	}
	return found, nil
}

var (
	bracketed = regexp.MustCompile(`^(.+?)[(\[]\s*(.*?)\s*[)\]]$`)
	lastWord  = regexp.MustCompile(`^(.+?)(?:[\s_.-]+in)?[\s_./-]+([^\s_./-]+)$`)
)

func match(heading, name string, isUnit func(string) bool) (unit string, ok bool) {
	folded := fold(heading)
	if folded == name || isUnit == nil || !strings.HasPrefix(folded, name) {
		return "", folded == name
	}
	if parts := bracketed.FindStringSubmatch(heading); parts != nil {
		return parts[2], fold(parts[1]) == name
	}
	if parts := lastWord.FindStringSubmatch(heading); parts != nil && isUnit(parts[2]) {
		return parts[2], fold(parts[1]) == name
	}
	return "", false
}

// fold keeps what tells names apart. A percent sign does: %cpu is not cpu.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '%' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
