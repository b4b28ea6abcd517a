// Package format reads and writes workflow and platform files, and tells their formats apart.
package format

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/textfile"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/dot"
	"github.com/tierwise/tierwise/internal/format/platformfile"
	"github.com/tierwise/tierwise/internal/format/wfformat"
	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// defaultNames are the workflow files that a folder stands for.
var defaultNames = []string{"workflow.yaml", "workflow.yml"}

// Options says how to read a workflow.
type Options struct {
	// Format is one of Names; "" tells them apart by content.
	Format string
	// Machines, unless 0, is how many a matrix with no header is for.
	Machines int
}

// ReadWorkflow reads a workflow file, the workflow.yaml in a folder, or for "-" standard input, and
// returns it with any warnings. Faults between tasks, such as cycles, are left for Workflow.Graph to find.
func ReadWorkflow(path string, opts Options) (*workflow.Workflow, []string, error) {
	format := strings.ToLower(opts.Format)
	if format != "" && !slices.Contains(Names(), format) {
		return nil, nil, fmt.Errorf("there is no format %q; %s", opts.Format, document.Suggest(format, Names()))
	}
	path = inFolder(path)
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; name a workflow file, or a folder that holds %s", err, defaultNames[0])
	}
	if err != nil {
		return nil, nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	r := newReading(textfile.Name(path), dir, text)
	r.machines = opts.Machines
	if err := r.read(format); err != nil {
		return nil, r.warnings, err
	}
	for _, obstacle := range r.w.Obstacles[:min(len(r.w.Obstacles), 10)] {
		r.warnings = append(r.warnings, obstacle.Error()+" (until then it can be planned, but not run)")
	}
	return r.w, r.warnings, nil
}

func inFolder(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path
	}
	for _, name := range defaultNames {
		if _, err := os.Lstat(filepath.Join(path, name)); err == nil {
			return filepath.Join(path, name)
		}
	}
	return filepath.Join(path, defaultNames[0])
}

// ReadPlatform reads and validates a platform file.
func ReadPlatform(path string) (*platform.Platform, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return decodePlatform(path, text)
}

// EditPlatform opens a platform file's text for changes. The text is UTF-8, however the file was saved.
func EditPlatform(path string) (*platformfile.Editor, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	editor, err := platformfile.NewEditor(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return editor, nil
}

// CheckPlatform validates the text that a platform file is about to get.
func CheckPlatform(path, text string) error {
	_, err := decodePlatform(path, text)
	return err
}

func decodePlatform(path, text string) (*platform.Platform, error) {
	doc, err := document.Parse(path, text)
	if err != nil {
		return nil, err
	}
	return platformfile.Decode(doc, path)
}

// WriteWorkflow writes all that planning needs of a workflow as flat JSON. Commands are left out.
func WriteWorkflow(w io.Writer, wf *workflow.Workflow) error { return workflowfile.Write(w, wf) }

// WriteWfFormat writes the same as WfFormat 1.5.
func WriteWfFormat(w io.Writer, g *workflow.Graph) error { return wfformat.Write(w, g) }

// WriteDOT writes the same as a Graphviz digraph.
func WriteDOT(w io.Writer, g *workflow.Graph) error { return dot.Write(w, g) }

// WritePlatform writes a platform as flat JSON.
func WritePlatform(w io.Writer, p *platform.Platform) error { return platformfile.Write(w, p) }
