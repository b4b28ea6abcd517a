package page

import (
	"math"
	"slices"
	"strconv"
)

// Grid is a table that the reader can sort. It is kept by column, which takes a third of the room of rows.
type Grid struct {
	Title   string   `json:"title,omitempty"`
	Columns []Column `json:"columns"`
	// Order, unless nil, lists the rows in the order in which they are first shown.
	Order []int `json:"order,omitempty"`
	// IsWhole has all its rows shown at once, however many they are.
	IsWhole bool `json:"is_whole,omitempty"`
	// TellsApart has figures that differ written with enough digits to show that, for a reader who is to choose a row.
	TellsApart bool `json:"tells_apart,omitempty"`
}

// Column has either Texts or Numbers.
type Column struct {
	Name    string   `json:"name"`
	Texts   []string `json:"texts,omitempty"`
	Numbers Numbers  `json:"numbers,omitempty"`
	Unit    Unit     `json:"unit,omitempty"`
	Role    Role     `json:"role,omitempty"`
}

// Role is how a column is shown, if not as the others.
type Role string

// A Detail is searched, but shown only for the row that is selected. A Copyable one is a command.
// Prose takes much room.
const (
	Detail   Role = "detail"
	Copyable Role = "copyable"
	Prose    Role = "prose"
)

// Numbers have NaN or an infinity where there is none.
type Numbers []float64

var none = math.NaN()

// orNone takes 0 to mean that there is none.
func orNone(x float64) float64 {
	if x == 0 {
		return none
	}
	return x
}

// MarshalJSON keeps nine digits: the milliseconds of a week.
func (n Numbers) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, x := range n {
		if i > 0 {
			text = append(text, ',')
		}
		if isFinite(x) {
			text = strconv.AppendFloat(text, x, 'g', 9, 64)
		} else {
			text = append(text, "null"...)
		}
	}
	return append(text, ']'), nil
}

// gridOf leaves out the columns that are empty.
func gridOf(title string, columns ...Column) Grid {
	return Grid{Title: title, Columns: slices.DeleteFunc(columns, Column.isEmpty)}
}

func (c Column) isEmpty() bool {
	hasText := slices.ContainsFunc(c.Texts, func(text string) bool { return text != "" })
	return !hasText && !slices.ContainsFunc(c.Numbers, isFinite)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (c Column) as(role Role) Column {
	c.Role = role
	return c
}

func texts[Row any](name string, rows []Row, cell func(Row) string) Column {
	return Column{Name: name, Texts: each(rows, cell)}
}

func numbers[Row any](name string, unit Unit, rows []Row, cell func(Row) float64) Column {
	return Column{Name: name, Unit: unit, Numbers: each(rows, cell)}
}

func each[Row, Cell any](rows []Row, cell func(Row) Cell) []Cell {
	cells := make([]Cell, len(rows))
	for i, row := range rows {
		cells[i] = cell(row)
	}
	return cells
}

// orderBy lists the indexes of some rows, sorted.
func orderBy[Row any](rows []Row, compare func(a, b Row) int) []int {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return compare(rows[a], rows[b]) })
	return order
}
