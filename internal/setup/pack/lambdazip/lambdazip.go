// Package lambdazip packages the worker as a custom runtime for AWS Lambda, with a CloudFormation
// template that deploys it.
package lambdazip

import (
	"context"
	"embed"
	"io"
	"strings"
	"text/template"

	"github.com/tierwise/tierwise/internal/setup/pack"
)

// The files of a package.
const (
	ZipFile      = "function.zip"
	TemplateFile = "template.yaml"
)

//go:embed template.yaml guide.txt
var textFiles embed.FS

var texts = template.Must(template.ParseFS(textFiles, "*"))

// Options say what to package.
type Options struct {
	Worker pack.Worker
	// Name is that of the stack and of its function.
	Name string
	// Add names programs, or folders of them, to put on the tasks' PATH.
	Add    []string
	Folder string
}

// Write writes the zip and its template.
func Write(ctx context.Context, o Options) (pack.Package, error) {
	if err := pack.CheckName(o.Name); err != nil {
		return pack.Package{}, err
	}
	content, err := gather(o.Worker, o.Add)
	if err != nil {
		return pack.Package{}, err
	}
	folder, err := pack.NewFolder(o.Folder, ZipFile, TemplateFile)
	if err != nil {
		return pack.Package{}, err
	}
	hash, err := folder.Write(ZipFile, func(w io.Writer) error { return writeZip(ctx, w, content.entries) })
	if err != nil {
		return pack.Package{}, err
	}
	fields := struct{ Name, Folder, CodeKey, Architecture string }{
		Name:   o.Name,
		Folder: pack.PathWord(o.Folder),
		// CloudFormation updates a function's code only when the key changes.
		CodeKey:      "code/" + hash[:16] + ".zip",
		Architecture: "x86_64",
	}
	if o.Worker.Arch == "arm64" {
		fields.Architecture = "arm64"
	}
	writeTemplate := func(w io.Writer) error { return texts.ExecuteTemplate(w, TemplateFile, fields) }
	if _, err := folder.Write(TemplateFile, writeTemplate); err != nil {
		return pack.Package{}, err
	}
	var guide strings.Builder
	err = texts.ExecuteTemplate(&guide, "guide.txt", fields)
	return pack.Package{Files: folder.Written, Warnings: content.warnings, Guide: guide.String()}, err
}
