package service

import (
	"embed"
	"io"
	"strconv"
	"strings"
	"text/template"

	"github.com/tierwise/tierwise/internal/setup/pack"
	"github.com/tierwise/tierwise/internal/site/function"
)

//go:embed service.yaml guide.txt
var textFiles embed.FS

// YAML reads Go's quoted strings, so no value can be taken for a number or a key.
var texts = template.Must(template.New("").
	Funcs(template.FuncMap{"yaml": strconv.Quote, "word": pack.Word, "path": pack.PathWord}).
	ParseFS(textFiles, "*"))

// deployment is an image that has been built, and how it is to run.
type deployment struct {
	Options
	Reference, Digest string
}

// ReadyRoute is what the manifest's probe asks for.
func (deployment) ReadyRoute() string { return function.ReadyRoute }

func (d deployment) writeManifest(w io.Writer) error {
	return texts.ExecuteTemplate(w, ManifestFile, d)
}

func (d deployment) guide() (string, error) {
	var text strings.Builder
	err := texts.ExecuteTemplate(&text, "guide.txt", d)
	return text.String(), err
}
