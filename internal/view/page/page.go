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
	"slices"
	"strings"
)

// Marker stands near the top of every page.
const Marker = `<meta name="generator" content="Tierwise">`

// Page is a title and an answer, over some sections.
type Page struct {
	Title string `json:"title"`
	// Answer is what a reader opens the page for, in a sentence or two. Subtitle has lesser facts.
	Answer   string `json:"answer,omitempty"`
	Subtitle string `json:"subtitle,omitempty"`
	// IsBadNews has the answer stand out as a failure.
	IsBadNews bool  `json:"is_bad_news,omitempty"`
	Units     Units `json:"units"`
	// Work is set for a plan or a run.
	Work     *Work     `json:"work,omitempty"`
	Sections []Section `json:"sections"`
}

// Section shows whichever of its parts are set.
type Section struct {
	Title    string    `json:"title"`
	Note     string    `json:"note,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Table has cells that are already text. Its first row is its header.
	Table    [][]string `json:"table,omitempty"`
	Grids    []Grid     `json:"grids,omitempty"`
	Listing  Listing    `json:"listing,omitempty"`
	Timeline *Timeline  `json:"timeline,omitempty"`
	Graph    *Graph     `json:"graph,omitempty"`
	Shares   []Shares   `json:"shares,omitempty"`
	Plots    []Plot     `json:"plots,omitempty"`
}

//go:embed assets
var assets embed.FS

// scripts are joined into one, so each may use what those before it define.
var scripts = []string{
	"dom.js", "format.js", "colours.js", "selection.js", "grid.js", "details.js", "extent.js", "chart.js",
	"rows.js", "timeline.js", "graph.js", "plot.js", "page.js",
}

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
	if p.Units == (Units{}) {
		p.Units = unitsFor(p.largestPlotted())
	}
	data, err := json.Marshal(p) // this escapes <, so no name can end its element
	if err != nil {
		return err
	}
	style := asset("style.css")
	script := asset(scripts...)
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

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(sentence string) bool { return sentence == "" }), " ")
}
