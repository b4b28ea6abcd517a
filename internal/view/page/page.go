// Package page writes reports as one HTML file that needs no network.
//
// All that a page shows travels in it as JSON, and its script puts that on the screen only as text.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tierwise/tierwise/internal/run/timeline"
)

// Marker stands near the top of every page.
const Marker = `<meta name="generator" content="Tierwise">`

// Page is a title over some sections.
type Page struct {
	Title    string    `json:"title"`
	Subtitle string    `json:"subtitle"`
	Sections []Section `json:"sections"`
}

// Section shows whichever of its parts are set.
type Section struct {
	Title string `json:"title"`
	Note  string `json:"note,omitempty"`
	// Table's first row is its header.
	Table    [][]string         `json:"table,omitempty"`
	Timeline *timeline.Timeline `json:"timeline,omitempty"`
	// Span is the seconds that the timeline's axis covers at least.
	Span  float64 `json:"span,omitempty"`
	Graph *Graph  `json:"graph,omitempty"`
	Bars  []Bars  `json:"bars,omitempty"`
	Plots []Plot  `json:"plots,omitempty"`
}

// Graph is a timeline's, with the sites that colour it.
type Graph struct {
	timeline.Graph
	Sites []timeline.Site `json:"sites"`
}

// Unit says how the script writes a number.
type Unit string

// The units. A Percent is a share, and is shown times 100.
const (
	Plain   Unit = ""
	Seconds Unit = "seconds"
	Bytes   Unit = "bytes"
	Joules  Unit = "joules"
	Money   Unit = "money"
	Percent Unit = "percent"
)

// Bars compares the parts of a whole.
type Bars struct {
	Title string          `json:"title"`
	Unit  Unit            `json:"unit"`
	Parts []timeline.Part `json:"parts"`
}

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
	if sum := p.X + p.Y; !math.IsNaN(sum) && !math.IsInf(sum, 0) {
		s.Points = append(s.Points, p)
	}
}

//go:embed assets
var assets embed.FS

func asset(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, _ := assets.ReadFile("assets/" + name) // they are compiled in
		text.Write(content)
	}
	return text.String()
}

// policyHash names a script or a style in a Content-Security-Policy.
func policyHash(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Write writes the page. Its policy lets no script run but its own, and nothing be fetched.
func (p *Page) Write(w io.Writer) error {
	data, err := json.Marshal(p) // this escapes <, so no name can end its element
	if err != nil {
		return err
	}
	style := asset("style.css")
	script := asset("text.js", "view.js", "timeline.js", "graph.js", "plot.js", "page.js")
	_, err = fmt.Fprintf(w, `<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">%s
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src %s; script-src %s">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>%s</title><style>%s</style></head>
<body><noscript>This report is drawn by its own script; allow it to run.</noscript>
<script type="application/json" id="data">%s</script>
<script>%s</script></body></html>
`, Marker, policyHash(style), policyHash(script), html.EscapeString(p.Title), style, data, script)
	return err
}

func short(x float64) string { return strconv.FormatFloat(x, 'g', 4, 64) }
