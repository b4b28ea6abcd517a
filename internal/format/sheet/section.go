package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A section is a part of a file, such as [Data] in an Illumina sample sheet.
type section struct {
	name, text string
	// line is where the text starts.
	line int
}

var (
	sectionHeading = regexp.MustCompile(`^"?\[([A-Za-z][\w -]*)\]"?(?:[,;|\s]|"")*$`)
	// Illumina's own sections are known even with a note in a later cell.
	notedHeading = regexp.MustCompile(`^"?\[((?i:Header|Reads|Manifests|(?:\w+_)?(?:Settings|Data)))\]"?[,;|\t]`)
)

// sectionName is "" for a line that starts no section.
func sectionName(line string) string {
	line = strings.TrimLeft(line, " \ufeff")
	if !strings.HasPrefix(line, "[") && !strings.HasPrefix(line, `"[`) {
		return ""
	}
	for _, heading := range []*regexp.Regexp{sectionHeading, notedHeading} {
		if found := heading.FindStringSubmatch(line); found != nil {
			return found[1]
		}
	}
	return ""
}

func isEmptyLine(line string) bool { return strings.Trim(line, separators+"\" \r\n\ufeff") == "" }

func startsWithSection(text string) bool {
	for line := range strings.Lines(text) {
		if !isEmptyLine(line) && !isComment(line, ",") {
			return sectionName(line) != ""
		}
	}
	return false
}

// tableSection narrows a file that has sections to the one that lists the samples.
func tableSection(path string, file section) (section, error) {
	if !startsWithSection(file.text) {
		return file, nil
	}
	tables := dataSections(file)
	// Version 2 repeats some samples in a section for each further program, such as [Cloud_Data].
	if slices.ContainsFunc(tables, listsAllSamples) {
		tables = slices.DeleteFunc(tables, func(s section) bool { return !listsAllSamples(s) })
	}
	switch len(tables) {
	case 0:
		return file, fmt.Errorf("%s:%d: the file has sections, and none is [Data] or [BCLConvert_Data]; "+
			"give the table one of those names, or a file of its own", path, file.line)
	case 1:
		return tables[0], nil
	}
	return file, fmt.Errorf("%s:%d: [%s] could be the table, and so could [%s] on line %d; keep one of them",
		path, tables[1].line-1, tables[1].name, tables[0].name, tables[0].line-1)
}

func listsAllSamples(s section) bool {
	return strings.EqualFold(s.name, "Data") || strings.EqualFold(s.name, "BCLConvert_Data")
}

// dataSections lists those that hold a table.
func dataSections(file section) (tables []section) {
	const most = 100
	number := file.line
	left := len(file.text)
	inTable := false
	for line := range strings.Lines(file.text) {
		name := sectionName(line)
		if name != "" && inTable {
			last := &tables[len(tables)-1]
			last.text = last.text[:len(last.text)-left]
		}
		number++
		left -= len(line)
		if name == "" {
			continue
		}
		inTable = len(tables) < most && strings.HasSuffix("_"+strings.ToLower(name), "_data")
		if inTable {
			tables = append(tables, section{name: name, text: file.text[len(file.text)-left:], line: number})
		}
	}
	return tables
}
