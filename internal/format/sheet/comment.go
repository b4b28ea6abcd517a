package sheet

import (
	"regexp"
	"slices"
	"strings"
)

// Values that start with # are colours, numbers such as #12, and the errors of spreadsheets.
var (
	colour           = regexp.MustCompile(`^(?i:[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})$`)
	serial           = regexp.MustCompile(`^[0-9]+$`)
	spreadsheetError = regexp.MustCompile(`^(?:N/A|[A-Z/0]+[!?])$`)
)

// firstCells is what a table's first column is like. It tells a row that was commented out from
// one whose value starts with #.
type firstCells struct {
	// present is set if there is any row, hashed if a value starts with #, and serials if one is a number.
	present, hashed, serials bool
	// colours says, for each length, whether a value of that length could be a colour.
	colours [9]bool
}

func describeFirstCells(rows []Row) firstCells {
	column := firstCells{present: len(rows) > 0}
	for _, row := range rows {
		cell := row.Cells[0]
		column.hashed = column.hashed || strings.HasPrefix(cell, "#")
		column.serials = column.serials || serial.MatchString(cell)
		if colour.MatchString(cell) {
			column.colours[len(cell)] = true
		}
	}
	return column
}

// couldHold reports whether a cell that starts with # could be a value of the column.
func (column firstCells) couldHold(cell string) bool {
	switch rest := cell[1:]; {
	case !column.present || column.hashed:
		return true
	case serial.MatchString(rest):
		return !column.serials
	case colour.MatchString(rest):
		return !column.colours[len(rest)]
	default:
		return spreadsheetError.MatchString(rest)
	}
}

// isSurelyComment reports whether the # of a cell is followed by a space, another #, or nothing.
func isSurelyComment(cell string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(cell, prefix) }
	return cell == "#" || slices.ContainsFunc([]string{"# ", "#\t", "##", "#q2:"}, starts)
}
