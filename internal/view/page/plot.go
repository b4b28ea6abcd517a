package page

// Plot has series over two axes.
type Plot struct {
	Title  string   `json:"title"`
	X      Axis     `json:"x"`
	Y      Axis     `json:"y"`
	Series []Series `json:"series"`
}

// Axis is linear. With Names, it has those at 0, 1, 2 and so on in place of numbers.
type Axis struct {
	Label string   `json:"label"`
	Unit  Unit     `json:"unit,omitempty"`
	Names []string `json:"names,omitempty"`
	// FromZero keeps 0 in view.
	FromZero bool `json:"from_zero,omitempty"`
}

// Style is how a series is drawn.
type Style string

// The styles. Marked is a line with its points, Guide a thin grey line, and Band the area within its points.
const (
	Points Style = "points"
	Line   Style = "line"
	Marked Style = "marked"
	Guide  Style = "guide"
	Band   Style = "band"
)

// Series is points in order. Its name, unless "", is in the legend.
type Series struct {
	Name   string  `json:"name"`
	Style  Style   `json:"style"`
	Points []Point `json:"points"`
}

// Point has a Tag drawn beside it, and a Detail shown on hover.
type Point struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Tag    string  `json:"tag,omitempty"`
	Detail string  `json:"detail,omitempty"`
}

// Add appends a point, unless it is not finite.
func (s *Series) Add(p Point) {
	if isFinite(p.X + p.Y) {
		s.Points = append(s.Points, p)
	}
}
