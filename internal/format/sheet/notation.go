package sheet

import (
	"fmt"
	"regexp"
	"strings"
)

// Notation is how a sheet writes numbers.
type Notation struct {
	// point and comma are the decimal marks in use. grouped says that the other mark is seen in thousands.
	point, comma, grouped bool
}

var (
	number     = regexp.MustCompile(`[0-9]{1,3}(?:[ '’\x{a0}\x{202f}][0-9]{3})+\b(?:[.,][0-9]+)?|[0-9.,]*[0-9]`)
	withPoint  = regexp.MustCompile(`^(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?$`)
	withComma  = regexp.MustCompile(`^(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?$`)
	ungroup    = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
	commaToDot = strings.NewReplacer(".", "", ",", ".")
)

// Notation learns the decimal mark from those numbers in the columns that have only one reading.
// Without any it is the point, unless semicolons separate the cells, where it could be either.
func (s *Sheet) Notation(columns ...Column) (n Notation) {
	for _, row := range s.Rows {
		for _, column := range columns {
			cell := row.Cell(column)
			if !strings.Contains(cell, ",") && (n.point || !strings.Contains(cell, ".")) {
				continue
			}
			for _, digits := range number.FindAllString(cell, -1) {
				digits = ungroup.Replace(digits)
				point := withPoint.MatchString(digits)
				comma := withComma.MatchString(digits)
				n.point = n.point || point && !comma
				n.comma = n.comma || comma && !point
				n.grouped = n.grouped || point != comma && strings.Count(digits, ".")+strings.Count(digits, ",") > 1
			}
		}
	}
	if !n.point && !n.comma {
		return Notation{point: true, comma: s.separator == ";"}
	}
	return n
}

// Plain rewrites the numbers in a cell with a decimal point and no grouping: "1.234,5 MB" becomes
// "1234.5 MB". It refuses one like 1,500 unless the sheet shows what its mark is for.
func (n Notation) Plain(cell string) (plain string, err error) {
	plain = number.ReplaceAllStringFunc(cell, func(written string) string {
		digits := ungroup.Replace(written)
		if !strings.ContainsAny(digits, ".,") {
			return digits
		}
		point := withPoint.MatchString(digits)
		comma := withComma.MatchString(digits)
		if point && comma && n.grouped && n.point != n.comma {
			point, comma = n.point, n.comma
		} else if point && comma {
			point = !n.comma && strings.Contains(digits, ".")
			comma = !n.point && strings.Contains(digits, ",")
			if !point && !comma {
				err = fmt.Errorf("%q has a mark that could be for thousands or for decimals; "+
					"write %s, or for decimals %s0",
					cell, strings.NewReplacer(".", "", ",", "").Replace(digits), digits)
			}
		}
		switch {
		case point:
			return strings.ReplaceAll(digits, ",", "")
		case comma:
			return commaToDot.Replace(digits)
		}
		return written
	})
	return plain, err
}
